"""Waiting for events. The limit only turns a hang into a failure."""
import time

HANG_SECONDS = 60


def wait_for(condition, what):
    """Returns the first true result of `condition`."""
    deadline = time.monotonic() + HANG_SECONDS
    pause = 0.001
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.1, 0.05)
    return result
