"""What the change feed makes of the application's writes and migrations."""
import pytest

from support import chat
from support.api import fails, serve
from support.replica import Replica, assert_feed_is_whole, enable_feed


def start(site, script="", sizes=None):
    """Returns a client, and a consumer that has caught up."""
    chat.create(site, sizes or {"a": 3, "b": 2}, parts=0)
    site.application(script)
    enable_feed(site)
    api, replica = serve(site), Replica()
    replica.drain(api)
    return api, replica


def test_with_the_feed_off_the_root_has_nothing_of_it(site):
    def feed_objects():
        return [name for _, name, sql in site.root.schema() if "feed" in name + (sql or "")]

    chat.create(site, {"a": 3, "b": 2})
    site.run("archive", "a")
    assert "[projects.feed]" in site.refused("feed", status=2)
    assert feed_objects() == []
    enable_feed(site)
    site.run("feed")
    assert feed_objects() != []
    enable_feed(site, enabled=False)
    site.drain()
    assert feed_objects() == []
    site.assert_restores()


def test_one_write_is_one_revision_and_fires_no_trigger_twice(site):
    api, replica = start(site, """
        CREATE TABLE audit(id);
        CREATE TRIGGER audit AFTER UPDATE ON messages BEGIN INSERT INTO audit VALUES (1); END;""")
    head = replica.revision
    site.root.run(chat.insert("a") + "UPDATE messages SET session_id = 'b' WHERE id = 'new'")
    assert replica.drain(api) == [("upsert", "messages", "new")]
    assert (replica.revision, site.root.count("audit")) == (head + 2, 1)


def test_a_change_of_key_is_a_delete_and_reinserting_clears_it(site):
    api, replica = start(site, chat.insert("a", "old"))
    site.root.run("UPDATE messages SET id = 'new' WHERE id = 'old'")
    assert replica.drain(api) == [("delete", "messages", "old"), ("upsert", "messages", "new")]
    site.root.run(chat.insert("a", "old"))
    assert replica.drain(api) == [("upsert", "messages", "old")]
    assert "delete" not in [op for op, *_ in Replica().drain(api)]


@pytest.mark.parametrize("index, clash", [
    ("(session_id, seq)", "(id, session_id, seq) VALUES ('new', 'a', -1)"),
    ("(lower(body) DESC, seq) WHERE seq < 0", "(id, body, seq) VALUES ('new', 'HELLO', -1)"),
    ("(id, seq)", "(rowid, id) SELECT rowid, 'new' FROM messages WHERE id = 'old'")])
def test_a_row_that_replace_removes_is_deleted(site, index, clash):
    api, replica = start(site, f"""
        CREATE UNIQUE INDEX clash ON messages{index};
        INSERT INTO messages VALUES ('old', 'a', -1, 'Hello')""")
    site.root.run(f"INSERT OR IGNORE INTO messages{clash}")
    assert replica.drain(api) == []
    site.root.run(f"REPLACE INTO messages{clash}")
    assert replica.drain(api) == [("delete", "messages", "old"), ("upsert", "messages", "new")]


def test_a_table_with_no_stable_key_is_refused_by_name(site):
    chat.create(site, {"a": 3})
    chat.strip_keys(site)
    enable_feed(site)
    assert "table messages has no stable key" in site.refused("feed", status=2)


def test_a_null_key_stops_the_feed_until_it_is_mended(site):
    api, replica = start(site)
    site.root.run("INSERT INTO messages(session_id) VALUES ('a'), ('a')")
    with fails("FAILED_PRECONDITION", "UNSAFE_SCHEMA"):
        replica.drain(api)
    site.root.run("UPDATE messages SET id = 'mended' || rowid WHERE id ISNULL")
    assert_feed_is_whole(site, api, replica)


def test_a_move_may_not_fire_a_trigger_that_writes_to_the_feeds_tables(site):
    chat.create(site, {"a": 3})
    site.application("""CREATE TRIGGER touch AFTER DELETE ON messages
                        BEGIN UPDATE sessions SET title = 'less'; END""")
    site.project["fire_triggers"] = ["touch"]
    enable_feed(site)
    assert "trigger touch would write to sessions" in site.refused("archive", "a", status=2)


def test_a_table_that_joins_is_stamped_once(site):
    chat.create(site, {"a": 3, "b": 2})
    site.application("""CREATE TABLE notes(session_id TEXT, n INTEGER, PRIMARY KEY (session_id, n))
                        WITHOUT ROWID""")
    site.application("INSERT INTO notes VALUES " + ", ".join(f"('b', {n})" for n in range(1500)))
    enable_feed(site)
    site.run("archive", "a")
    site.run("feed", "--consumer", "all")
    site.run("feed", "--consumer", "some", "--table", "messages")
    site.project["tables"].append({"name": "notes", "session_key": ["session_id"]})
    site.configure()
    assert [(line["table"], line["key"]) for line in site.json("feed", "--consumer", "all")] == [
        ("notes", ["b", n]) for n in range(1500)]
    assert site.json("feed", "--consumer", "some", "--table", "MESSAGES") == []


def test_a_column_of_nulls_repeats_no_row_and_one_with_a_default_does(site):
    api, replica = start(site)
    site.run("archive", "a")
    replica.drain(api)
    site.root.run("ALTER TABLE messages ADD mood")
    assert replica.drain(api) == []
    assert_feed_is_whole(site, api, replica)
    site.root.run("ALTER TABLE messages ADD score DEFAULT 5")
    assert len(replica.drain(api)) == 5
    assert_feed_is_whole(site, api, replica)


@pytest.mark.parametrize("damage", ["dropped", "outdated"])
def test_writes_that_went_uncaptured_are_found(site, damage):
    api, replica = start(site, chat.insert("b", "doomed"))
    site.run("archive", "a")
    replica.drain(api)
    site.drop_fences()
    if damage == "outdated":
        site.root.run("""CREATE TRIGGER coldshard_feed_after_update_messages
                         AFTER UPDATE ON messages BEGIN SELECT 1; END""")
    site.root.run("""DELETE FROM messages WHERE id = 'doomed'; UPDATE messages SET body = 'new';
                     DELETE FROM sessions WHERE id = 'a'""")
    assert_feed_is_whole(site, api, replica)
    site.root.run("UPDATE messages SET body = 'newer'")
    assert len(replica.drain(api)) == 2
