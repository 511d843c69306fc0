"""The crash matrix: each operation is killed at each of its commits, and again as it recovers.

Each operation is always killed at the points that it lists, on one side for each role. If
COLDSHARD_TEST_EFFORT is above 1, it is killed at every commit, and on both sides of each kind.
"""
import os
import random
import re
from collections import Counter
from dataclasses import dataclass
from typing import Callable

import pytest

from support import audit, chat
from support.crashes import CRASHING, KILLED, SHARDS, Embedded, Split
from support.oracle import Database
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


def lose_journal(stage):
    stage.site.run("archive", "b")
    stop_at("after root.purge", "archive", "a")(stage)
    for file in stage.site.data_dir.glob("journal.db*"):
        file.unlink()


def put_back_an_older_root(stage):
    site = stage.site
    park(stage)
    older = Database(site.folder.with_suffix(".older.db"))
    site.root.copy_to(older)
    site.run("restore", "a")
    site.run("rehome", "b", "--to", "right")
    older.copy_to(site.root)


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
    points: str  # As tests/crash/points.cc names them.


OPERATIONS = {
    "archive": Operation(
        lambda stage: None, "archive a", is_in("archive"),
        """journal.create journal.bind shard.create shard.claim root.claim journal.lease
           root.prepare root.parents journal.prepared journal.copying shard.copy shard.seal
           shard.index journal.sealed root.finalize journal.finalized journal.published
           shard.cover shard.activate root.purge root.ledger journal.purged"""),
    "sweep": Operation(
        lambda stage: None, "sweep --until-drained", is_in("archive"),
        "journal.layout shard.layout root.layout"),
    "restore": Operation(
        park, "restore a", is_in("root"), "shard.prepare root.restore root.unfence root.forget"),
    "rehome": Operation(
        park, "rehome a --to right", lambda site: site.json("locate", "a")[0]["shard"] == "right",
        "journal.revision shard.release shard.supersede"),
    "resume-copy": Operation(
        stop_at("after shard.copy", "archive", "a"), "archive a", is_in("archive"),
        "journal.take-over journal.retry"),
    "resume-purge": Operation(
        stop_at("after root.purge", "archive", "a"), "archive a", is_in("archive"),
        "journal.begin-action root.purge"),
    "abandon-archive": Operation(
        stop_at("before root.finalize", "archive", "a"), "abandon {} --reason test", is_abandoned,
        "root.unfence shard.drop journal.abandoned"),
    "abandon-restore": Operation(
        stop_at("after root.restore", "restore", "a"), "abandon {} --reason test", is_abandoned,
        "journal.take-over root.purge"),
    "gc": Operation(
        leave_garbage, "gc", lambda site: site.shard("left").count("copies") == 0,
        "journal.patrol root.unfence shard.drop journal.collected"),
    "rebuild": Operation(
        park, "rebuild-index --shard left",
        lambda site: len(site.json("search", " OR ".join(chat.WORDS))) == sum(SIZES.values()),
        "shard.begin-index shard.index shard.promote-index"),
    "recover-journal": Operation(
        lose_journal, "recover", lambda site: "a" in site.archived(),
        "journal.project shard.ledger journal.locations journal.end-action"),
    "recover-root": Operation(
        put_back_an_older_root, "recover", is_in("archive"), "root.ledger shard.activate"),
}


def prepare(site, operation):
    """Returns the operation's command."""
    chat.create(site, SIZES, live=["live"])
    # A few batches to a session; and a lease that a restart must not wait out. A node that stays
    # dead through three attempts poisons a migration, which must then unwind within the test.
    site.configure(storage={"max_batch_rows": 8, "chunk_rows": 8},
                   moves={"lease": "1h", "cooldown": "1ms"},
                   gc={"automatic": False}, scrub={"automatic": False},
                   shards=[{"name": shard} for shard in SHARDS])
    operation.prepare(Embedded(site))
    open_migration = "{}" in operation.command and site.json("migrations")[0]["id"]
    return operation.command.format(open_migration).split()


@pytest.mark.parametrize("role", [Embedded, Split])
@pytest.mark.parametrize("name", OPERATIONS)
def test_a_crash_at_any_point_loses_nothing(site, name, role):
    operation = OPERATIONS[name]
    command = prepare(site, operation)
    stage = role(site)
    stage.save()
    stage.run(command)
    passed = stage.passed()
    listed = [f"{role.side} {each}" for each in operation.points.split()]
    assert set(listed) <= set(passed)
    if int(os.environ.get("COLDSHARD_TEST_EFFORT", 1)) == 1:
        moments = [passed.index(point) for point in listed]
    else:
        moments = [n for n, point in enumerate(passed)
                   if point.startswith(role.side) or n == passed.index(point)]

    rng = random.Random(name)
    kills = Counter()
    for moment in moments:
        point, skip = passed[moment], passed[:moment].count(passed[moment])
        print("crashing", point, skip)
        stage.load()
        stage.run(command, point, skip)
        # Threads make the number of repeats vary.
        assert stage.killed_at() == [point] or skip > 0
        kills["at first"] += len(stage.killed_at())
        if role is Embedded and command != ["recover"] and site.shard("left").path.exists():
            audit.assert_safe(site)
        commits_left = (len(passed) - moment + 1) // 2
        stage.run(command, rng.choice(["before any", "after any"]), rng.randrange(commits_left))
        kills["in recovery"] += len(stage.killed_at())
        stage.finish(command)
        assert operation.is_done(site)
        audit.assert_nothing_lost(site)
    print("kills:", dict(kills))
    assert kills["in recovery"] > 0


def test_every_named_point_is_in_the_matrix():
    source = (REPOSITORY / "tests/crash/points.cc").read_text()
    named = re.findall(r'^ +\{"([\w.-]+)"', source, re.M)
    assert set(named) == {each for op in OPERATIONS.values() for each in op.points.split()}


def test_the_release_binary_has_no_crash_points(site):
    chat.create(site, SIZES, live=["live"])
    log = site.folder / "points"
    log.write_text("0 before any\n")
    site.run("archive", "a", env={"CRASH_LOG": str(log)})
    assert log.read_text() == "0 before any\n"
    site.run("archive", "b", env={"CRASH_LOG": str(log)}, binary=CRASHING, status=KILLED)
    for trace in b"CRASH_LOG", b"sqlite3_commit_hook":
        assert trace in CRASHING.read_bytes() and trace not in BINARY.read_bytes()
