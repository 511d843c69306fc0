"""Which rows are a session's, and what happens to the ids and keys of rows that have left."""
import sqlite3

import pytest

from support import chat

ITEMS = [{"name": "items", "session_key": ["s"]}]


def assert_fenced(site, statement):
    with pytest.raises(sqlite3.IntegrityError, match="coldshard restore"):
        site.root.run(statement)


@pytest.mark.parametrize("kind, word, own, others", [
    ("INTEGER", "7", ["7", "'7'", "7.0"], ["70", "7.5", "x'37'"]),
    ("TEXT", "007", ["'007'"], ["7", "'007 '"]),
    ("BLOB", "x'00ff'", ["x'00ff'"], ["x'00'", "'x''00ff'''"]),
    ("TEXT COLLATE NOCASE", "KEY", ["'Key'", "'KEY'", "'key'"], ["'keys'"]),
    ("TEXT COLLATE RTRIM", "key", ["'key'", "'key  '"], ["'KEY'"]),
    ("TEXT", "key", ["'key'"], ["'KEY'", "'key' || char(0) || 's'", "CAST('key' AS BLOB)"]),
    ("", "1", ["1", "1.0"], ["'1.0'", "x'31'"]),
], ids=["integer", "digits", "blob", "nocase", "rtrim", "binary", "untyped"])
def test_fence_copy_and_purge_agree_on_a_sessions_rows(site, kind, word, own, others):
    others = [*others, "NULL"]
    site.root.run(f"""
        CREATE TABLE sessions(id {kind} PRIMARY KEY, ended_at INTEGER);
        CREATE TABLE items(s {kind}, own);
        CREATE INDEX by_session ON items(s);
        INSERT INTO sessions VALUES ({own[0]}, 1);""" + "".join(
        f"INSERT INTO items VALUES ({value}, {value in own});" for value in own + others))
    site.adopt(ITEMS)
    assert site.drain()["rows"] == len(own)
    assert site.root.column("SELECT own FROM items") == [0] * len(others)
    assert site.tier(word) == "archive"
    for value in own:
        assert_fenced(site, f"INSERT INTO items VALUES ({value}, 1)")
    site.application("".join(f"INSERT INTO items VALUES ({value}, 0);" for value in others))
    site.assert_restores()


def test_a_session_column_of_another_type_than_the_anchors(site):
    site.root.run("""
        CREATE TABLE sessions(id INTEGER PRIMARY KEY, ended_at INTEGER);
        CREATE TABLE items(s TEXT, v);
        INSERT INTO sessions VALUES (7, 1), (8, NULL);
        INSERT INTO items VALUES (7, 'moves'), (8, 'stays')""")
    site.adopt(ITEMS)
    assert site.drain()["rows"] == 1
    assert_fenced(site, "INSERT INTO items VALUES (7, 'late')")
    site.assert_restores()


def test_composite_keys(site):
    site.root.run("""
        CREATE TABLE sessions(app TEXT, user TEXT, n INTEGER, ended_at, PRIMARY KEY (app, user, n));
        CREATE TABLE items(n INTEGER, user TEXT, app TEXT, v);
        INSERT INTO sessions VALUES ('ab', 'c', 1, 1), ('a', 'bc', 1, NULL), ('ab', 'c', 2, NULL),
                                    ('ab', NULL, 1, 1);
        INSERT INTO items SELECT n, user, app, 'first' FROM sessions""")
    site.adopt([{"name": "items", "session_key": ["app", "user", "n"]}],
               {"table": "sessions", "key": ["app", "user", "n"], "finished_at_ms": "ended_at"})
    assert site.drain()["rows"] == 1
    assert site.json("locate", "ab", "c", 1)[0]["session"] == ["ab", "c", 1]
    assert (site.tier("ab", "c", 1), site.tier("a", "bc", 1)) == ("archive", "root")
    assert_fenced(site, "INSERT INTO items VALUES (1, 'c', 'ab', 'late')")
    site.application("INSERT INTO items VALUES (1, 'bc', 'a', 2), (1, NULL, 'ab', 2)")
    site.assert_restores()


def test_a_generated_session_key(site):
    site.root.run("""
        CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at INTEGER);
        CREATE TABLE items(doc TEXT, s TEXT AS (doc ->> 'session'));
        CREATE INDEX by_session ON items(s);
        INSERT INTO sessions VALUES ('a', 1), ('live', NULL);
        INSERT INTO items VALUES ('{"session": "a"}'), ('{"session": "live"}'), ('{}')""")
    site.adopt(ITEMS)
    assert site.drain()["rows"] == 1
    assert_fenced(site, """INSERT INTO items VALUES ('{"session": "a"}')""")
    assert_fenced(site, """UPDATE items SET doc = '{"session": "a"}' WHERE s IS NULL""")
    site.assert_restores()


def test_sessions_from_a_query_with_no_anchor(site):
    site.root.run("""
        CREATE TABLE items(s TEXT, step INTEGER, at INTEGER, PRIMARY KEY (s, step));
        INSERT INTO items VALUES ('a', 1, 10), ('a', 2, 20), ('b', 1, 10), ('live', 1, 9e15)""")
    site.adopt(ITEMS, {
        "key": ["s"], "query": "SELECT s, max(at) AS finished_at_ms FROM items GROUP BY s"})
    assert site.drain()["rows"] == 3
    assert [(line["session"][0], line["tier"]) for line in site.json("sessions")
            ] == [("a", "archive"), ("b", "archive"), ("live", "root")]
    assert len(site.json("read", "a")) == 2
    assert_fenced(site, "INSERT INTO items VALUES ('a', 3, 30)")
    site.assert_restores()


def create_serial(site, autoincrement=""):
    site.root.run(f"""
        CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at INTEGER);
        CREATE TABLE items(id INTEGER PRIMARY KEY {autoincrement}, s TEXT);
        CREATE TABLE tags(item_id INTEGER REFERENCES items(id), tag TEXT);
        INSERT INTO sessions VALUES ('a', 1), ('b', 1), ('c', 1), ('live', NULL);
        INSERT INTO items(s) VALUES ('a'), ('a'), ('b'), ('b'), ('c');
        INSERT INTO tags VALUES (1, 'first'), (2, 'second')""")
    site.adopt(ITEMS + [{"name": "tags", "parent": "items", "parent_key": {"item_id": "id"}}])


def test_the_session_with_the_highest_id_stays_until_a_newer_row_exists(site):
    create_serial(site)
    site.drain()
    assert site.archived() == {"a", "b"}
    assert "items" in site.refused("archive", "c")
    site.application("INSERT INTO items(s) VALUES ('live')")
    site.run("archive", "c")
    site.assert_restores()


def test_archived_ids_are_protected_after_the_highest_is_deleted(site):
    create_serial(site)
    site.drain()
    site.application("DELETE FROM items WHERE s = 'c'")
    site.drain()
    site.application("INSERT INTO items(s) VALUES ('live')")
    assert site.root.value("SELECT id FROM items WHERE s = 'live'") == 5
    site.assert_restores()


def test_archived_ids_are_protected_after_a_rebuild_resets_the_sequence(site):
    create_serial(site, "AUTOINCREMENT")
    assert site.drain()["sessions"] == 3
    site.application("""
        PRAGMA foreign_keys = OFF;
        CREATE TABLE rebuilt(id INTEGER PRIMARY KEY AUTOINCREMENT, s TEXT);
        INSERT INTO rebuilt SELECT * FROM items;
        DROP TABLE items;
        ALTER TABLE rebuilt RENAME TO items""")
    site.drain()
    site.application("INSERT INTO items(s) VALUES ('live')")
    assert site.root.column("SELECT id FROM items") == [6]
    site.assert_restores()


def take_an_archived_id(site):
    create_serial(site)
    site.drain()
    site.root.run("INSERT INTO items VALUES (2, 'live')")


def test_a_restore_that_meets_a_taken_key_is_refused_and_the_rest_go_on(site):
    take_an_archived_id(site)
    before = site.dump(site.root)
    message = site.refused("restore", "a")
    assert "items" in message and "2" in message and "--on-conflict" in message
    assert site.dump(site.root) == before
    assert len(site.json("read", "a", "--table", "items")) == 2
    report, summary = site.json("restore", "--all", status=1)
    assert (report["session"], report["failure"]["reason"]) == (["a"], "RESTORE_CONFLICT")
    assert (summary["sessions"], site.archived()) == (1, {"a"})
    site.root.run("DELETE FROM items WHERE id = 2")
    site.assert_restores()


def test_keep_root_leaves_out_the_archived_row_and_its_children(site):
    take_an_archived_id(site)
    site.run("restore", "--all", "--on-conflict", "keep-root")
    site.twin.run("DELETE FROM tags WHERE item_id = 2; UPDATE items SET s = 'live' WHERE id = 2")
    site.assert_matches_twin()


def test_renumber_gives_an_unused_id_and_the_children_follow(site):
    take_an_archived_id(site)
    site.run("restore", "a", "--on-conflict", "renumber")
    site.twin.run("""
        INSERT INTO items VALUES (6, 'a');
        UPDATE tags SET item_id = 6 WHERE item_id = 2;
        UPDATE items SET s = 'live' WHERE id = 2""")
    site.assert_restores()


@pytest.mark.parametrize("clause", ["", "ON CONFLICT REPLACE", "ON CONFLICT IGNORE"])
def test_a_taken_unique_key_is_never_overwritten_or_skipped(site, clause):
    site.root.run(f"""
        CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at INTEGER);
        CREATE TABLE items(s TEXT, slug TEXT UNIQUE {clause});
        INSERT INTO sessions VALUES ('a', 1), ('live', NULL);
        INSERT INTO items VALUES ('a', 'free'), ('a', 'wanted')""")
    site.adopt(ITEMS)
    site.drain()
    site.root.run("INSERT INTO items VALUES ('live', 'wanted')")
    for flags in [[], ["--on-conflict", "renumber"]]:
        message = site.refused("restore", "a", *flags)
        assert "items" in message and "slug" in message
        assert site.root.rows("SELECT * FROM items") == [("live", "wanted")]


def test_a_conflict_late_in_a_large_restore_unwinds_only_its_own_rows(site):
    chat.create(site, {"a": 1000, "live": 20}, live=["live"])
    site.configure(storage={"chunk_rows": 64, "lock_time": "1ms", "quiet_lock_time": "1ms"})
    site.drain()
    taken = site.twin.value("SELECT id FROM messages WHERE session_id = 'a' AND seq = 990")
    site.root.run(chat.insert("live", taken) + f"INSERT INTO parts VALUES ('p', '{taken}', 1)")
    before = site.dump(site.root)
    assert taken in site.refused("restore", "a")
    assert site.dump(site.root) == before
