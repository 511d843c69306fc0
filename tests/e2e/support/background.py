"""Work that repeats on a thread while a test does something else."""
import threading
from concurrent.futures import ThreadPoolExecutor

from support.wait import wait_for


class Repeating:
    """Calls `step` over and over inside a `with` block. Its failure is the test's."""

    def __init__(self, step):
        self._step = step
        self._rounds = 0
        self._stop = threading.Event()
        self._pool = ThreadPoolExecutor(1)

    def _loop(self):
        while not self._stop.is_set():
            self._step()
            self._rounds += 1

    def wait_for_rounds(self, count):
        goal = self._rounds + count
        wait_for(lambda: self._rounds >= goal or self._future.done(), "the background thread")

    def __enter__(self):
        self._future = self._pool.submit(self._loop)
        self.wait_for_rounds(1)
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        self._future.result()
