"""The change feed across the tiers."""
import pytest

from support import chat, stages
from support.api import Api, serve
from support.replica import Replica, assert_feed_is_whole, enable_feed


def row_changes(changes):
    return [change for change in changes if change[0] in ("upsert", "delete")]


def test_a_move_is_an_event_and_repeats_no_row(site):
    chat.create(site, {"a": 30, "b": 20})
    site.configure(shards=[{"name": "left"}, {"name": "right"}])
    enable_feed(site)
    api, replica, behind = serve(site), Replica(), Replica(page_size=25)
    replica.drain(api)
    seen = len(behind.read_page(api).changes)
    site.run("archive", "a")
    assert site.root.count("coldshard_feed_keys") == 2 + 2 * 20
    site.run("rehome", "a", "--to", {"left": "right", "right": "left"}[
        site.json("locate", "a")[0]["shard"]])
    seen += len(behind.read_page(api).changes)
    site.run("restore", "a")
    assert replica.drain(api) == [(op, "sessions", "a") for op in ["archive", "rehome", "restore"]]
    assert seen + len(row_changes(behind.drain(api))) == 2 + 2 * 50
    assert_feed_is_whole(site, api, replica, behind)


@pytest.mark.parametrize("archived_first", [False, True])
def test_a_new_consumer_gets_each_archived_row_once_and_in_order(site, archived_first):
    chat.create(site, {"a": 12_000, "b": 6000, "live": 500}, live=["live"])
    site.root.run("UPDATE messages SET body = zeroblob(3000) WHERE seq % 2")
    if archived_first:
        site.drain()
    enable_feed(site)
    site.drain()
    api, replica = serve(site), Replica()
    assert len(row_changes(replica.drain(api))) == 3 + 2 * 18_500
    replica.assert_equals(site.export("--all"))
    assert site.root.count("coldshard_feed_keys") == 3 + 2 * 500
    assert site.root.count("coldshard_feed_spans") < 10


@pytest.mark.parametrize("how", ["cascade", "delete", "gc", "erase"])
def test_deleting_an_archived_session_deletes_its_rows(site, how):
    chat.create(site, {"a": 30, "b": 20})
    site.configure(gc={"grace": "0s"})
    enable_feed(site)
    site.drain()
    api, replica = serve(site), Replica()
    replica.drain(api)
    if how in ("cascade", "gc"):
        site.root.run("DELETE FROM sessions WHERE id = 'a'")
    if how != "cascade":
        site.run(how, *([] if how == "gc" else ["a"]))
        assert site.root.count("coldshard_feed_copies") == 1
    assert [op for op, *_ in row_changes(replica.drain(api))] == ["delete"] * 61
    assert_feed_is_whole(site, api, replica)


def test_retention_deletes_rows_for_a_consumer_that_was_away(site):
    chat.create(site, {"a": 30})
    enable_feed(site)
    site.drain()
    site.run("feed", "--consumer", "c")
    site.configure(gc={"grace": "0s", "retention": "1ms"})
    site.run("gc")
    assert [line["op"] for line in site.json("feed", "--consumer", "c")] == ["delete"] * 60
    assert_feed_is_whole(site, serve(site))


def test_erasing_takes_the_children_that_were_added_to_archived_parents(site):
    chat.create(site, {"a": 3, "b": 2})
    enable_feed(site)
    site.run("archive", "a")
    site.drop_fences()
    parent = site.twin.value("SELECT id FROM messages WHERE session_id = 'a'")
    site.root.run(f"PRAGMA foreign_keys = OFF; INSERT INTO parts VALUES ('stray', '{parent}', 0)")
    api, replica = serve(site), Replica()
    replica.drain(api)
    site.run("erase", "a")
    assert ("delete", "parts", "stray") in replica.drain(api)
    assert_feed_is_whole(site, api, replica)


def test_erasing_a_copy_that_cannot_be_read_makes_consumers_resync(site):
    chat.create(site, {"a": 3, "b": 2})
    enable_feed(site)
    site.run("archive", "a")
    site.run("feed", "--consumer", "c")
    site.shard().run("UPDATE chunks SET data = zeroblob(length(data))")
    site.run("erase", "a")
    assert "resync" in site.refused("feed", "--consumer", "c")
    assert_feed_is_whole(site, serve(site))


def test_keys_of_a_deleted_session_can_be_used_again(site):
    chat.create(site, {"a": 3, "b": 2}, parts=0)
    enable_feed(site)
    site.run("archive", "a")
    taken = site.twin.value("SELECT id FROM messages WHERE session_id = 'a'")
    site.root.run("DELETE FROM sessions WHERE id = 'a';" + chat.insert("b", taken))
    site.run("archive", "b")
    assert_feed_is_whole(site, serve(site))


@pytest.mark.parametrize("stage", stages.ALL)
def test_an_anchor_that_goes_and_returns_at_any_stage(site, stage):
    chat.create(site, stages.SIZES, live=["live"])
    enable_feed(site)
    stages.reach(site, stage)
    site.serve()
    api, replica = Api(site), Replica()
    assert_feed_is_whole(site, api, replica)
    site.root.run("DELETE FROM sessions WHERE id = 'big'")
    assert_feed_is_whole(site, api, replica)
    site.root.run("INSERT INTO sessions VALUES ('big', 'back', 1)")
    site.drain()
    assert_feed_is_whole(site, api, replica)


@pytest.mark.parametrize("policy", ["keep-root", "renumber"])
def test_a_restore_that_settles_a_conflict(site, policy):
    site.root.run("""
        CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at);
        CREATE TABLE messages(id INTEGER PRIMARY KEY, session_id TEXT);
        CREATE TABLE parts(message_id INTEGER, n INTEGER, PRIMARY KEY (message_id, n));
        INSERT INTO sessions VALUES ('a', 1), ('b', NULL);
        INSERT INTO messages VALUES (1, 'a'), (2, 'a'), (3, 'a'), (9, 'b');
        INSERT INTO parts VALUES (1, 0), (2, 0), (3, 0);""")
    site.adopt([{"name": "messages", "session_key": ["session_id"]},
                {"name": "parts", "parent": "messages", "parent_key": {"message_id": "id"}}])
    enable_feed(site)
    site.run("archive", "a")
    api, replica = serve(site), Replica()
    replica.drain(api)
    site.root.run("INSERT INTO messages VALUES (2, 'b')")
    site.run("restore", "a", "--on-conflict", policy)
    assert_feed_is_whole(site, api, replica)
