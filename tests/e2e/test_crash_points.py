"""The crash matrix: each operation is killed at each of its commits, and again as it recovers.

Each role is killed on one side of each commit, or on both if COLDSHARD_TEST_EFFORT is above 1.
"""
import os
import random
import re
from dataclasses import dataclass
from typing import Callable

import pytest

from support import audit, chat
from support.crashes import CRASHING, SHARDS, Embedded, Split
from support.process import BINARY, REPOSITORY

SIZES = {"a": 12, "b": 3, "live": 3}


def park(stage):
    for session in "b", "a":
        stage.site.run("archive", session)
        stage.site.run("rehome", session, "--to", "left")


def stop_at(point, *command):
    def prepare(stage):
        if command[0] != "archive":
            park(stage)
        stage.run(command, point)
        assert stage.killed_at() == [point]
    return prepare


def leave_garbage(stage):
    park(stage)
    stage.site.run("rehome", "b", "--to", "right")
    stage.site.application("DELETE FROM sessions WHERE id = 'a'")
    stage.site.configure(gc={"grace": "0s"})


def is_in(tier):
    return lambda site: site.tier("a") == tier and chat.message_count(site.root, "a") == (
        SIZES["a"] if tier == "root" else 0)


def is_abandoned(site):
    return site.json("migrations", "--all")[0]["state"] == "abandoned"


@dataclass
class Operation:
    prepare: Callable
    command: str
    is_done: Callable
    points: str  # Every commit that it makes, as tests/crash/points.cc names them.


MOVE = """journal.lease journal.prepared journal.copying journal.sealed journal.finalized
          journal.published journal.purged journal.revision """
OPERATIONS = {
    "archive": Operation(
        lambda stage: None, "archive a", is_in("archive"), MOVE + ""),
    "restore": Operation(park, "restore a", is_in("root"), MOVE + ""),
    "rehome": Operation(
        park, "rehome a --to right",
        lambda site: site.json("locate", "a")[0]["shard"] == "right", MOVE + ""),
    "resume-copy": Operation(
        stop_at("after shard.copy", "archive", "a"), "archive a", is_in("archive"), ""),
    "resume-purge": Operation(
        stop_at("after root.purge", "archive", "a"), "archive a", is_in("archive"), ""),
    "abandon-archive": Operation(
        stop_at("before root.finalize", "archive", "a"), "abandon 1 --reason test", is_abandoned,
        ""),
    "abandon-restore": Operation(
        stop_at("after root.restore", "restore", "a"), "abandon 4 --reason test", is_abandoned,
        ""),
    "gc": Operation(leave_garbage, "gc", lambda site: site.shard("left").count("copies") == 0, ""),
    "rebuild": Operation(
        park, "rebuild-index --shard left",
        lambda site: len(site.json("search", " OR ".join(chat.WORDS))) == sum(SIZES.values()), ""),
}


@pytest.mark.parametrize("role", [Embedded, Split])
@pytest.mark.parametrize("name", OPERATIONS)
def test_a_crash_at_any_point_loses_nothing(site, name, role):
    operation = OPERATIONS[name]
    command = operation.command.split()
    chat.create(site, SIZES, live=["live"])
    # A few batches to a session; and a lease that a restart must not wait out.
    site.configure(storage={"max_batch_rows": 8, "chunk_rows": 8}, moves={"lease": "1h"},
                   shards=[{"name": shard} for shard in SHARDS])
    operation.prepare(Embedded(site))
    stage = role(site)
    stage.save()

    stage.run(command)
    passed = stage.passed()
    names = sorted(set(operation.points.split()))
    print("POINTS", name, role.__name__, " ".join(dict.fromkeys(p.split(" ", 1)[1] for p in passed)))
    assert set(passed) == {f"{side} {each}" for each in names for side in ["before", "after"]}

    rng = random.Random(name)
    sides = ["after" if role is Embedded else "before"]
    if int(os.environ.get("COLDSHARD_TEST_EFFORT", 1)) > 1:
        sides = ["before", "after"]
    for point in [f"{side} {each}" for each in names for side in sides]:
        print("crashing", point)
        stage.load()
        stage.run(command, point)
        assert stage.killed_at() == [point]
        if role is Embedded and "journal.layout" not in point:
            audit.assert_safe(site)
        stage.run(command, rng.choice(["before any", "after any"]), skip=rng.randrange(4))
        stage.finish(command)
        assert operation.is_done(site)
        audit.assert_nothing_lost(site)


def test_every_named_point_is_in_the_matrix():
    named = re.findall(r'^ +\{"([\w.-]+)"', (REPOSITORY / "tests/crash/points.cc").read_text(), re.M)
    assert set(named) == {each for op in OPERATIONS.values() for each in op.points.split()}


def test_the_release_binary_has_no_crash_points(site):
    chat.create(site, SIZES, live=["live"])
    log = site.folder / "points"
    site.run("archive", "a", env={"CRASH_POINT": "before any", "CRASH_LOG": str(log)})
    assert not log.exists()
    for trace in b"CRASH_POINT", b"sqlite3_commit_hook":
        assert trace in CRASHING.read_bytes() and trace not in BINARY.read_bytes()
