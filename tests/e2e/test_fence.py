"""The application writes directly, at every stage of a move."""
import random
import sqlite3
import time
from contextlib import suppress

import pytest

from support import chat, stages
from support.api import serve
from support.background import Repeating
from support.oracle import assert_same_rows

A_MESSAGE = "(SELECT id FROM messages WHERE session_id = 'big' ORDER BY seq LIMIT 1)"
WRITES = {
    "insert": chat.insert("big"),
    "same-length update": f"UPDATE messages SET body = upper(body) WHERE id = {A_MESSAGE}",
    "delete": f"DELETE FROM messages WHERE id = {A_MESSAGE}",
    "move out": f"UPDATE messages SET session_id = 'live' WHERE id = {A_MESSAGE}",
    "move in": "UPDATE messages SET session_id = 'big' WHERE session_id = 'live' AND seq = 0",
    "child insert": f"INSERT INTO parts VALUES ('new', {A_MESSAGE}, x'00')",
    "child update": f"UPDATE parts SET data = zeroblob(16) WHERE message_id = {A_MESSAGE}",
    "child delete": f"DELETE FROM parts WHERE message_id = {A_MESSAGE}",
}


def assert_drains_and_restores(site):
    site.drain()
    site.assert_restores()


def assert_restores_in_any_order(site, table):
    """A stray's rowid was chosen while the other rows were away, so it has no place among them."""
    site.run("restore", "--all")
    assert_same_rows(sorted(site.root.cells(table)), sorted(site.twin.cells(table)))
    site.root.assert_sound()


@pytest.mark.parametrize("stage, write", [("prepared", "insert")] + [("sealed", w) for w in WRITES])
def test_a_write_before_finalize_is_kept(site, stage, write):
    stages.create(site, stage)
    site.application(WRITES[write])
    assert_drains_and_restores(site)


@pytest.mark.parametrize("stage, writes", [
    ("purging", ["insert", "same-length update", "delete", "move out", "move in", "child insert"]),
    ("archived", ["insert", "move in"]),
    ("restoring", ["insert", "same-length update", "delete", "move out", "child insert"]),
], ids=lambda stage: stage if isinstance(stage, str) else "")
def test_a_write_after_finalize_is_refused_with_the_remedy(site, stage, writes):
    stages.create(site, stage)
    assert site.root.count("coldshard_archived") == 2
    statements = [WRITES[write] for write in writes] + [
        chat.insert("big").replace("INSERT", f"INSERT OR {how}") for how in ["IGNORE", "REPLACE"]]
    for statement in statements:
        with pytest.raises(sqlite3.IntegrityError, match="coldshard restore"):
            site.root.run(statement)
    site.application(chat.insert("live"))
    assert_drains_and_restores(site)


def test_children_that_await_the_purge_are_fenced(site):
    chat.create(site, stages.SIZES, live=["live"])
    stages.reach(site, "purging", table="parts")
    left = "(SELECT parts.id FROM parts, messages m WHERE m.id = message_id AND session_id = 'big')"
    for statement in ["UPDATE parts SET data = zeroblob(16)", "DELETE FROM parts"]:
        with pytest.raises(sqlite3.IntegrityError, match="coldshard restore"):
            site.root.run(f"{statement} WHERE id = {left}")
    assert_drains_and_restores(site)


def test_a_child_of_an_archived_parent_is_refused_or_else_reconciled(site):
    chat.create(site, {"big": 5, "live": 2}, live=["live"])
    site.drain()
    parent = site.twin.value(f"SELECT {A_MESSAGE}")
    insert = f"PRAGMA foreign_keys = OFF; INSERT INTO parts VALUES ('new', '{parent}', x'00')"
    with pytest.raises(sqlite3.IntegrityError, match="coldshard restore"):
        site.root.run(insert)
    site.drop_fences()
    site.application(insert)
    assert len(site.json("read", "big", "--table", "parts")) == 6
    site.drain()
    assert site.root.count("parts") == 2
    assert_restores_in_any_order(site, "parts")


@pytest.mark.parametrize("stage", ["sealed", "purging", "restoring"])
def test_insert_or_replace_from_another_session_onto_a_moving_row(site, stage):
    stages.create(site, stage, parts=0)
    victim = site.root.value(f"SELECT {A_MESSAGE}")
    with suppress(sqlite3.IntegrityError):
        site.application(f"INSERT OR REPLACE INTO messages VALUES ('{victim}', 'live', -1, 'mine')")
    assert_drains_and_restores(site)


@pytest.mark.parametrize("stage", ["sealed", "purging"])
def test_incremental_blob_io_on_a_moving_row(site, stage):
    stages.create(site, stage, parts=0)
    rowid = site.root.value(f"SELECT rowid FROM messages WHERE id = {A_MESSAGE}")
    for database in [site.root, site.twin]:
        with database.connect() as db, db.blobopen("messages", "body", rowid) as blob:
            blob.write(b"EDIT")
    assert_drains_and_restores(site)


@pytest.mark.parametrize("stage, write", [
    ("sealed", "same-length update"), ("purging", "insert"), ("purging", "same-length update"),
    ("purging", "delete"), ("archived", "insert"), ("restoring", "insert")])
def test_rows_written_while_the_fence_was_missing_are_read_and_reconciled(site, stage, write):
    stages.create(site, stage, parts=0)
    site.drop_fences()
    target = f"'{site.root.value(f'SELECT {A_MESSAGE}')}'"
    site.application(WRITES[write].replace(A_MESSAGE, target))
    api = serve(site)
    expected = sorted(chat.session_rows(site.twin, "big")["messages"])
    if write == "insert":
        assert_same_rows(sorted(api.stream("big")["messages"]), expected)
    for _ in range(2):  # The first may only finish the move that was stopped.
        site.drain()
        assert_same_rows(sorted(api.stream("big")["messages"]), expected)
    assert chat.sessions_with_messages(site.root) == {"live"}
    with pytest.raises(sqlite3.IntegrityError, match="coldshard restore"):
        site.root.run(chat.insert("big", "later"))
    assert_restores_in_any_order(site, "messages")


@pytest.mark.parametrize("seed, journal", [(1, "WAL"), (2, "WAL"), (3, "DELETE")])
def test_an_application_writing_during_sweeps_loses_no_acknowledged_write(site, seed, journal):
    sizes = chat.many(30, 60)
    chat.create(site, sizes, journal=journal)
    site.configure(storage=stages.SHORT_BATCHES, sweep={"group_sessions": 3})
    rng = random.Random(seed)
    acknowledged = []

    def write():
        session, fresh = rng.choice(list(sizes)), "%x" % rng.getrandbits(96)
        row = f"session_id = '{session}' AND seq = {rng.randrange(60)}"
        statement = rng.choice([
            chat.insert(session, fresh),
            f"UPDATE messages SET body = '{fresh[:4]}' || substr(body, 5) WHERE {row}",
            f"DELETE FROM messages WHERE {row}",
            f"INSERT INTO parts SELECT '{fresh}', id, x'00' FROM messages WHERE {row}"])
        with site.root.connect() as db:
            try:
                if db.execute(statement).rowcount:
                    acknowledged.append(statement)
            except sqlite3.IntegrityError as refusal:
                assert "coldshard restore" in str(refusal)
        time.sleep(0.001)  # A writer that never rests would starve a rollback journal's readers.

    with Repeating(write) as writer:
        for _ in range(2):
            site.drain()
            writer.wait_for_rounds(20)
            site.run("restore", "--all")
    assert len(site.json("migrations", "--all")) > len(sizes)
    site.twin.run(";".join(["BEGIN", *acknowledged, "COMMIT"]))
    assert_drains_and_restores(site)
