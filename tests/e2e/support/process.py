"""The binary under test, as a child process."""
import json
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from support.wait import HANG_SECONDS, wait_for

REPOSITORY = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("COLDSHARD", REPOSITORY / "build/release/coldshard")).resolve()


def free_loopback_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return "127.0.0.1:%d" % probe.getsockname()[1]


def is_listening(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


class Process:
    """Output goes to files, so that a child never blocks on a pipe that nobody reads."""

    def __init__(self, folder, args, stdin="", env=None, stderr=None, binary=BINARY):
        self.args = [str(arg) for arg in args]
        self._stdout, self._stderr = tempfile.TemporaryFile("a+b"), tempfile.TemporaryFile("a+b")
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("COLDSHARD_")}
        with tempfile.TemporaryFile("w+") as given:
            given.write(stdin)
            given.seek(0)
            self._child = subprocess.Popen(
                [binary, *self.args], cwd=folder, env=inherited | (env or {}), stdin=given,
                stdout=self._stdout, stderr=stderr or self._stderr)

    @staticmethod
    def _read(file):
        return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode()

    @property
    def stdout(self):
        return self._read(self._stdout)

    @property
    def stderr(self):
        return self._read(self._stderr)

    @property
    def lines(self):
        """The objects that `--json` printed."""
        return [json.loads(line) for line in self.stdout.split("\n") if line]

    @property
    def running(self):
        return self._child.poll() is None

    @property
    def returncode(self):
        return self._child.poll()

    def finish(self, status=0):
        """Waits for the exit status, or for any in a tuple."""
        # Popen.wait(timeout) backs off to long sleeps, which would add up over the suite.
        wait_for(lambda: not self.running, f"coldshard {self.args} to exit")
        assert self._child.returncode in (status if isinstance(status, tuple) else (status,)), (
            f"coldshard {self.args}\n{self.stdout[-2000:]}\n{self.stderr[-2000:]}")
        return self

    def send(self, number):
        self._child.send_signal(number)

    def stop(self):
        self.send(signal.SIGTERM)
        self.finish()

    def kill(self):
        """Returns whether it was still running."""
        self._child.kill()
        return self._child.wait(HANG_SECONDS) == -signal.SIGKILL

    def wait_until_listening(self, path):
        def listening():
            assert self.running, self.stderr
            return is_listening(path)
        wait_for(listening, path)
        return self
