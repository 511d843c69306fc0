"""The application migrates its schema, during moves and between them."""
import sqlite3

import pytest

from support import chat, stages
from support.api import fails, serve

STAGES = ["sealed", "purging", "archived", "restoring"]


def rebuild(table, columns, index=""):
    """SQLite's own recipe, which drops the table's triggers and renumbers its rows."""
    return f"""
        PRAGMA foreign_keys = OFF;
        BEGIN;
        CREATE TABLE rebuilt({columns});
        INSERT INTO rebuilt SELECT * FROM {table} ORDER BY rowid;
        DROP TABLE {table};
        ALTER TABLE rebuilt RENAME TO {table};
        {index};
        COMMIT;"""


REBUILD_MESSAGES = rebuild(
    "messages", f"id TEXT PRIMARY KEY, session_id TEXT {chat.CASCADE}, seq INTEGER, body TEXT",
    "CREATE INDEX messages_by_session ON messages(session_id)")
REBUILD_PARTS = rebuild(
    "parts", "id TEXT PRIMARY KEY, message_id TEXT REFERENCES messages ON DELETE CASCADE, data",
    "CREATE INDEX parts_by_message ON parts(message_id)")
REBUILD_SESSIONS = rebuild("sessions", "id TEXT PRIMARY KEY, title TEXT, ended_at INTEGER")


def assert_reads_and_restores(site):
    site.drain()
    assert serve(site).stream("big") == chat.session_rows(site.twin, "big")
    site.assert_restores()


@pytest.mark.parametrize("seq, is_the_same_row", [("0", True), ("7", False)])
def test_a_newer_row_is_compared_under_a_retyped_column(site, seq, is_the_same_row):
    chat.create(site, {"a": 1, "live": 1}, live=["live"], parts=0)
    key = site.root.value("SELECT id FROM messages WHERE session_id = 'a'")
    body = site.root.value("SELECT body FROM messages WHERE session_id = 'a'")
    site.run("archive", "a")
    site.root.run(REBUILD_MESSAGES.replace("seq INTEGER", "seq TEXT"))
    site.root.run(f"INSERT INTO messages VALUES ('{key}', 'a', '{seq}', '{body}')")
    if is_the_same_row:
        site.run("restore", "a")
    else:
        assert "has taken its key" in site.refused("restore", "a")
    assert site.root.column("SELECT seq FROM messages WHERE session_id = 'a'") == [seq]


@pytest.mark.parametrize("stage", STAGES)
def test_an_added_column_gets_its_default(site, stage):
    stages.create(site, stage)
    site.application("""ALTER TABLE messages ADD COLUMN kind TEXT NOT NULL DEFAULT 'plain';
                        ALTER TABLE messages ADD COLUMN note""")
    assert_reads_and_restores(site)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("change, setting", [
    ("RENAME COLUMN seq TO position", {"renamed_columns": {"seq": "position"}}),
    ("DROP COLUMN seq", {"dropped_columns": ["seq"]}),
], ids=["renamed", "dropped"])
def test_a_column_that_the_config_accounts_for(site, stage, change, setting):
    stages.create(site, stage)
    site.application(f"ALTER TABLE messages {change}")
    site.table("messages").update(setting)
    site.configure()
    assert_reads_and_restores(site)


@pytest.mark.parametrize("change", ["RENAME COLUMN seq TO position", "DROP COLUMN seq"])
def test_a_column_that_is_gone_is_never_dropped_silently(site, change):
    chat.create(site, {"a": 5})
    site.drain()
    site.application(f"ALTER TABLE messages {change}")
    for args in [["restore", "a"], ["read", "a"], ["export", "a", "--out", "out.db"]]:
        assert "seq" in site.refused(*args)
    with fails("FAILED_PRECONDITION", "SCHEMA_MISMATCH"):
        serve(site).stream("a")
    assert (site.tier("a"), site.root.count("messages")) == ("archive", 0)


def test_a_dropped_column_that_held_only_nulls_needs_no_setting(site):
    chat.create(site, {"big": 5})
    site.application("UPDATE messages SET seq = NULL")
    site.drain()
    site.application("ALTER TABLE messages DROP COLUMN seq")
    assert_reads_and_restores(site)


@pytest.mark.parametrize("stage", STAGES)
def test_rebuilt_tables_get_their_fences_back(site, stage):
    stages.create(site, stage)
    site.application(REBUILD_MESSAGES + REBUILD_PARTS + REBUILD_SESSIONS)
    site.drain()
    for statement in [chat.insert("small"), "UPDATE sessions SET id = 'x' WHERE id = 'small'"]:
        with pytest.raises(sqlite3.IntegrityError, match="coldshard restore"):
            site.root.run(statement)
    assert_reads_and_restores(site)


def test_a_new_constraint_that_archived_rows_break_refuses_the_restore(site):
    chat.create(site, {"a": 5})
    site.drain()
    site.root.run(REBUILD_MESSAGES.replace("seq INTEGER", "seq INTEGER CHECK (seq < 3)"))
    assert "seq" in site.refused("restore", "a")
    assert site.root.count("messages") == 0
    site.root.run(REBUILD_MESSAGES)
    site.assert_restores()


@pytest.mark.parametrize("stage", ["sealed", "purging", "restoring"])
def test_vacuum_during_a_move_deletes_no_wrong_row(site, stage):
    chat.create(site, stages.SIZES, live=["live"], parts=0)
    chat.strip_keys(site)
    stages.reach(site, stage)
    site.application("DELETE FROM messages WHERE session_id = 'live' AND seq % 2 = 0")
    rowids = site.root.column("SELECT rowid FROM messages")
    site.root.run("VACUUM")
    assert site.root.column("SELECT rowid FROM messages") != rowids
    site.drain()
    assert chat.message_count(site.root, "live") == stages.SIZES["live"] // 2
    site.assert_restores()


@pytest.mark.parametrize("column, definition", [("seq", "INTEGER"), ("body", "BLOB")])
def test_a_column_that_is_dropped_and_added_again_does_not_get_its_old_values(
        site, column, definition):
    chat.create(site, {"a": 3, "b": 3})
    site.run("archive", "a")
    site.application(f"""ALTER TABLE messages DROP {column};
                         ALTER TABLE messages ADD {column} {definition};
                         UPDATE messages SET {column} = 5 WHERE session_id = 'b'""")
    site.run("archive", "b")
    for verb in ["read", "restore"]:
        assert f"messages.{column}" in site.refused(verb, "a")
    site.table("messages")["dropped_columns"] = [column]
    site.configure()
    site.assert_restores()


def test_a_rebuild_that_moves_a_column_to_the_end_keeps_its_values(site):
    chat.create(site, {"a": 3, "b": 3})
    site.run("archive", "a")
    site.application(f"""
        PRAGMA foreign_keys = OFF;
        CREATE TABLE rebuilt(id TEXT PRIMARY KEY, session_id TEXT {chat.CASCADE}, body TEXT,
                             seq INTEGER);
        INSERT INTO rebuilt SELECT id, session_id, body, seq FROM messages ORDER BY rowid;
        DROP TABLE messages;
        ALTER TABLE rebuilt RENAME TO messages;""")
    site.assert_matches_twin(site.export("--all"))
    site.run("archive", "b")
    site.assert_restores()
