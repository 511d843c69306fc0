"""A site whose processes can be killed at a named crash point (tests/crash)."""
import fcntl
import os
import shutil
from pathlib import Path

from support.process import REPOSITORY, is_listening
from support.wait import wait_for

CRASHING = Path(os.environ.get(
    "COLDSHARD_CRASHING", REPOSITORY / "build/release/tests/crash/coldshard_crashing"))
SHARDS = ["left", "right"]
KILLED = -9


class Embedded:
    """Each command plays every role in its own process."""

    side = "before"

    def __init__(self, site):
        self.site = site
        self._log = site.folder.with_suffix(".points")
        self._saved = site.folder.with_suffix(".saved")

    def save(self):
        shutil.copytree(self.site.folder, self._saved, ignore=shutil.ignore_patterns("*.sock"))

    def load(self):
        """Goes back to the saved files."""
        shutil.rmtree(self.site.folder)
        shutil.copytree(self._saved, self.site.folder)

    def passed(self):
        """The points that the last `run` passed, in order."""
        return self._log.read_text().splitlines()[1:]

    def killed_at(self):
        return [line.removeprefix("killed ") for line in self.passed() if line.startswith("killed")]

    def _arm(self, point="nowhere", skip=0):
        """Returns the options of a process that heeds it."""
        with open(self._log, "a") as log:
            fcntl.flock(log, fcntl.LOCK_EX)
            self._log.write_text(f"{skip} {point}\n")
        return {"binary": CRASHING, "env": {"CRASH_LOG": str(self._log)}}

    def run(self, command, *point_and_skip):
        """Runs `command` until it ends, or until the process that passes the point is killed."""
        process = self.site.start(*command, **self._arm(*point_and_skip)).finish((0, KILLED))
        process.finish(KILLED if self.killed_at() else 0)

    def finish(self, command):
        """Runs `command` with no crash point. Afterwards the site takes any command."""
        self.site.run(*command)


class Split(Embedded):
    """The coordinator, the root's node and the shards' node are three servers.

    One is killed, and the other two run on and meet its successor.
    """

    side = "after"  # So the reply is lost.

    def __init__(self, site):
        super().__init__(site)
        self._servers = {}

    def save(self):
        self.site.project["node"] = "near"
        self.site.configure(
            nodes=[{"name": name, "address": f"unix:{name}.sock"} for name in ["near", "far"]],
            shards=[{"name": name, "node": "far"} for name in SHARDS])
        super().save()

    def load(self):
        for server in self._servers.values():
            server.kill()
        super().load()

    def run(self, command, *point_and_skip):
        roles = {
            "near": (["storage", "--node", "near"], self.site.folder / "near.sock"),
            "far": (["storage", "--node", "far"], self.site.folder / "far.sock"),
            "coordinator": (["coordinator"], self.site.socket)}
        dead = [name for name in roles
                if name not in self._servers or not self._servers[name].running]
        armed = self._arm(*point_and_skip)
        for name in dead:
            role, socket = roles[name]
            server = self._servers[name] = self.site.start("serve", "--role", *role, **armed)
            wait_for(lambda: is_listening(socket) or not server.running, name)
        if not self.killed_at():
            self._repeat(command)
        if self.killed_at():
            wait_for(lambda: KILLED in [each.returncode for each in self._servers.values()],
                     "the server to die")

    def _repeat(self, command):
        """It fails while the servers are finding each other again."""
        def ended():
            process = self.site.run(*command, "--server", f"unix:{self.site.socket}", status=(0, 1))
            return process.returncode == 0 or self.killed_at()
        wait_for(ended, f"{command} to succeed")

    def finish(self, command):
        self.run(command)
        self._repeat(["recover", "--dry-run"])  # Changes nothing, and needs every node.
