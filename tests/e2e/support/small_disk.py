"""Real file systems that are small enough to fill."""
import errno
import functools
import os
import subprocess
import sys
import tempfile

import pytest

INSIDE = "E2E_PRIVATE_MOUNTS"
UNSHARE = ["unshare", "--map-root-user", "--mount"]


def with_private_mounts(test):
    """Runs the test in a process with a mount namespace of its own, where its mounts end too."""
    @functools.wraps(test)
    def run(site, **parameters):
        if INSIDE in os.environ:
            return test(site, **parameters)
        if subprocess.run([*UNSHARE, "true"]).returncode != 0:
            pytest.skip("this system does not allow a private mount namespace")
        name = os.environ["PYTEST_CURRENT_TEST"].split("::")[1].rsplit(" ", 1)[0]
        # A short path, since a socket's must be.
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run(
                [*UNSHARE, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider",
                 "--basetemp", folder, f"{test.__code__.co_filename}::{name}"],
                env=os.environ | {INSIDE: "1"}, check=True)
    return run


class SmallDisk:
    def __init__(self, folder, mebibytes):
        self.folder = folder
        self._filler = folder / "filler"
        folder.mkdir(parents=True)
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={mebibytes}m", "none", folder], check=True)

    def fill(self, leaving=0):
        """Someone else takes all the space that is left."""
        with open(self._filler, "ab", buffering=0) as filler, pytest.raises(OSError) as raised:
            while True:
                filler.write(bytes(65536))
        assert raised.value.errno == errno.ENOSPC
        os.truncate(self._filler, self._filler.stat().st_size - leaving)

    def resize(self, mebibytes):
        subprocess.run(["mount", "-o", f"remount,size={mebibytes}m", self.folder], check=True)

    def empty(self):
        self._filler.unlink()
