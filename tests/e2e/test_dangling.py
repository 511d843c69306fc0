"""Rows that stay in the root, and are deleted while archived rows name them."""
import pytest

MESSAGES = [{"name": "messages", "session_key": ["session_id"]}]


def create(site, action):
    site.root.run(f"""
        CREATE TABLE users(id INTEGER PRIMARY KEY);
        CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at);
        CREATE TABLE messages(
            id TEXT PRIMARY KEY, session_id TEXT REFERENCES sessions ON DELETE CASCADE,
            author INT REFERENCES users ON DELETE {action});
        CREATE TABLE parts(id TEXT PRIMARY KEY, message_id REFERENCES messages ON DELETE CASCADE);
        INSERT INTO users VALUES (1), (2);
        INSERT INTO sessions VALUES ('a', 1);
        INSERT INTO messages VALUES ('m1', 'a', 1), ('m2', 'a', 2), ('m3', 'a', NULL);
        INSERT INTO parts VALUES ('p1', 'm1'), ('p2', 'm2');""")
    site.adopt(MESSAGES + [
        {"name": "parts", "parent": "messages", "parent_key": {"message_id": "id"}}])


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
def test_a_restore_is_refused_until_it_is_told_to_follow_the_delete(site, action):
    create(site, action)
    site.project["feed"] = {"enabled": True}
    site.configure()
    site.drain()
    site.run("feed", "--consumer", "one")
    site.application("DELETE FROM users WHERE id = 2")
    refusal = site.refused("restore", "a")
    assert "row 2 of users" in refusal and "m2" in refusal
    assert site.root.count("messages") == 0
    site.run("restore", "a", "--on-conflict", "keep-root")
    site.assert_restores()
    assert ["m2"] in [line.get("key") for line in site.json("feed", "--consumer", "one")]


def test_a_row_is_left_dangling_only_on_request(site):
    create(site, "NO ACTION")
    site.drain()
    site.root.run("DELETE FROM users WHERE id = 2")
    site.twin.run("PRAGMA foreign_keys = OFF; DELETE FROM users WHERE id = 2")
    site.refused("restore", "--all")
    site.run("restore", "--all", "--on-conflict", "keep-dangling")
    site.assert_matches_twin()


def test_a_row_that_dangled_before_it_left_comes_back_as_it_was(site):
    create(site, "CASCADE")
    site.application("PRAGMA foreign_keys = OFF; DELETE FROM users WHERE id = 2")
    site.drain()
    site.run("restore", "--all")
    site.assert_matches_twin()


def test_a_copy_that_did_not_note_which_rows_dangled_comes_back_whole(site):
    site.root.run("""
        CREATE TABLE users(id INTEGER PRIMARY KEY);
        CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at);
        CREATE TABLE messages(session_id TEXT, author INT);
        INSERT INTO sessions VALUES ('a', 1);
        INSERT INTO messages VALUES ('a', 7);""")
    site.adopt(MESSAGES)
    site.drain()
    site.application("""
        PRAGMA foreign_keys = OFF;
        CREATE TABLE keyed(session_id TEXT, author INT REFERENCES users);
        INSERT INTO keyed SELECT * FROM messages;
        DROP TABLE messages;
        ALTER TABLE keyed RENAME TO messages""")
    site.run("restore", "--all", "--on-conflict", "keep-root")
    site.assert_matches_twin()


def test_an_anchor_from_which_only_some_tables_cascade(site):
    site.root.run("""
        CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at);
        CREATE TABLE messages(session_id TEXT REFERENCES sessions ON DELETE CASCADE, body);
        CREATE TABLE costs(session_id TEXT, cents);
        INSERT INTO sessions VALUES ('a', 1);
        INSERT INTO messages VALUES ('a', 'goes');
        INSERT INTO costs VALUES ('a', 7);""")
    site.adopt(MESSAGES + [{"name": "costs", "session_key": ["session_id"]}])
    site.drain()
    site.application("DELETE FROM sessions")
    assert "of sessions, which has been deleted" in site.refused("restore", "--all")
    site.run("restore", "--all", "--on-conflict", "keep-root")
    site.assert_restores()
