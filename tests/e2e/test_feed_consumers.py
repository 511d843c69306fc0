"""Cursors, named consumers, pruning and `coldshard feed`."""
import shutil

import pytest

from support import chat
from support.api import fails, serve
from support.oracle import Database
from support.process import free_loopback_address
from support.replica import Replica, assert_feed_is_whole, enable_feed, unpack_upserts
from support.site import Site
from support.wait import wait_for
from test_service import scrape


def create(site, **settings):
    chat.create(site, {"live": 3}, live=["live"], parts=0)
    enable_feed(site, **settings)


def tombstones(site):
    return site.root.value("SELECT count(deleted_at_ms) FROM coldshard_feed_keys")


def test_the_verb_prints_raw_values_and_commits_them(site):
    create(site)
    assert len(site.json("feed", "--consumer", "c")) == 4
    site.root.run("""INSERT INTO messages VALUES ('m', 'live', 7, '{"a": 1}');
                     INSERT INTO parts VALUES ('p', NULL, x'00'); DELETE FROM parts""")
    assert site.json("feed", "--consumer", "c") == [
        {"op": "upsert", "table": "messages", "key": ["m"], "revision": 5,
         "columns": {"id": "m", "session_id": "live", "seq": 7, "body": '{"a": 1}'}},
        {"op": "delete", "table": "parts", "key": ["p"], "revision": 7}]
    assert site.json("feed", "--consumer", "c") == []
    assert "7\tdelete\tparts\tp\n" in site.run("feed").stdout


def test_a_page_by_column_says_what_one_by_row_does(site):
    create(site)
    site.run("feed")
    site.root.run("""INSERT INTO messages VALUES ('m', 'live', -7, CAST(x'ff00' AS TEXT)),
                       ('n', 'live', 0.5, x'01'), ('o', 'live', 'a', '');
                     INSERT INTO parts VALUES ('p', NULL, x''), ('gone', 'm', 1);
                     DELETE FROM parts WHERE id = 'gone'""")
    api = serve(site)
    by_row, by_column = (api.ReadFeed(query={"by_column": each}).page for each in (False, True))
    assert [change.op for change in by_column.changes] == ["delete"]
    assert [column.types[3:] for column in by_column.upserts[1].columns[2:]] == ["irt", "xbt"]
    assert unpack_upserts(by_column) == by_row


def test_following_sees_writes_until_it_is_stopped(site):
    create(site)
    follower = site.start("feed", "--follow", "--json", "--consumer", "c")
    wait_for(lambda: follower.stdout.count("\n") == 4, "the existing rows")
    site.root.run(chat.insert("live"))
    wait_for(lambda: [c["revision"] for c in site.json("consumers", "list")] == [5], "a commit")
    follower.stop()
    assert follower.lines[-1]["key"] == ["new"]


def test_a_stream_that_nobody_reads_holds_no_snapshot(site):
    chat.create(site, {"live": 4000}, live=["live"], parts=0)
    site.root.run("UPDATE messages SET body = zeroblob(8000)")
    enable_feed(site)
    api = serve(site)
    stream = api.StreamFeed(query={"page_size": 10_000}, follow=True)
    assert not next(stream).page.caught_up
    site.root.run(chat.insert("live"))
    assert site.root.rows("PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]
    stream.cancel()


def test_commits_are_explicit_and_only_forwards(site):
    create(site)
    api = serve(site)
    query = {"consumer": "c", "page_size": 1}
    first = api.ReadFeed(query=query).page
    assert api.ReadFeed(query=query).page.changes == first.changes
    for _ in range(2):
        api.CommitFeed(consumer="c", cursor=first.cursor)
    second = api.ReadFeed(query=query).page
    assert second.changes[0].revision == 2
    api.CommitFeed(consumer="c", cursor=second.cursor)
    with fails("INVALID_ARGUMENT", "BAD_REQUEST"):
        api.CommitFeed(consumer="c", cursor=first.cursor)


@pytest.mark.parametrize("query, reason", [
    ({"cursor": "nonsense"}, "BAD_PAGE_TOKEN"), ({"tables": ["nowhere"]}, "BAD_REQUEST"),
    ({"consumer": "two words"}, "BAD_REQUEST"), ({"page_size": -1}, "LIMIT_EXCEEDED")])
def test_bad_queries(site, query, reason):
    create(site)
    with fails("INVALID_ARGUMENT", reason):
        serve(site).ReadFeed(query=query)


def test_a_cursor_is_bound_to_its_tables(site):
    create(site)
    assert len(site.json("feed", "--consumer", "c", "--table", "messages")) == 3
    assert "for messages, not for all tables" in site.refused("feed", "--consumer", "c", status=2)


def test_a_cursor_of_another_database_must_resync(site, tmp_path):
    with Site(tmp_path / "other") as other:
        create(other)
        cursor = serve(other).ReadFeed().page.cursor
    create(site)
    with fails("FAILED_PRECONDITION", "RESYNC_REQUIRED"):
        serve(site).ReadFeed(query={"cursor": cursor})


@pytest.mark.parametrize("writes_since", [0, 5])
def test_a_consumer_that_saw_more_than_a_restored_backup_must_resync(site, writes_since):
    create(site)
    site.run("feed", "--consumer", "early")
    backup = Database(site.folder.with_suffix(".backup.db"))
    site.root.copy_to(backup)
    site.root.run(chat.insert("live", "lost"))
    site.run("feed", "--consumer", "late")
    shutil.copy(backup.path, site.root.path)
    site.root.run("".join(chat.insert("live", f"m{n}") for n in range(writes_since)))
    assert "resync" in site.refused("feed", "--consumer", "late")
    assert len(site.json("feed", "--consumer", "early")) == writes_since
    site.run("consumers", "drop", "late")
    assert len(site.json("feed", "--consumer", "late")) == 4 + writes_since


def test_tombstones_wait_for_the_slowest_consumer(site):
    create(site)
    api, anonymous = serve(site), Replica()
    anonymous.drain(api)
    for name in ["fast", "slow"]:
        site.run("feed", "--consumer", name)
    site.root.run("DELETE FROM messages WHERE seq < 2")
    site.run("feed", "--consumer", "fast")
    site.drain()
    assert tombstones(site) == 2
    assert [(c["name"], c["lag"]) for c in site.json("consumers", "list")] == [
        ("fast", 0), ("slow", 2)]
    site.run("consumers", "drop", "slow")
    assert "no consumer slow" in site.refused("consumers", "drop", "slow")
    site.drain()
    assert tombstones(site) == 0
    with fails("FAILED_PRECONDITION", "RESYNC_REQUIRED"):
        anonymous.drain(api)
    assert_feed_is_whole(site, api, Replica(page_size=1))


def test_tombstones_wait_no_longer_than_the_retention_limit(site):
    create(site, retention="1ms")
    site.run("feed", "--consumer", "slow")
    site.root.run("DELETE FROM messages")
    wait_for(lambda: site.drain() and tombstones(site) == 0, "the tombstones to expire")
    assert "resync" in site.refused("feed", "--consumer", "slow")
    assert site.status()["feed"]["consumers"][0]["failure"]["reason"] == "RESYNC_REQUIRED"


def test_status_and_metrics_show_lag(site):
    create(site)
    address = free_loopback_address()
    site.configure(service={"metrics_listen": address})
    site.serve()
    site.run("feed", "--consumer", "c")
    site.root.run("UPDATE messages SET body = 'new'")
    assert "c: 3 writes behind" in site.run("status").stdout
    assert 'coldshard_feed_consumer_lag{consumer="c",project="app"} 3' in scrape(address)


def test_a_consumer_keeps_its_place_in_a_feed_of_the_first_release(site):
    chat.create(site, {"old": 3, "live": 3}, live=["live"], parts=0)
    enable_feed(site)
    site.drain()
    site.run("feed", "--consumer", "c")
    site.root.run("ALTER TABLE coldshard_feed_copies DROP round;" + "".join(
        f"ALTER TABLE coldshard_feed DROP {column};"
        for column in ["floor", "round", "stale_round", "first_round", "review_after"]))
    assert "resync" not in site.run("consumers", "list").stdout.lower()
    site.root.run("INSERT INTO messages VALUES ('m', 'live', 7, 'new')")
    assert [change["key"] for change in site.json("feed", "--consumer", "c")] == [["m"]]
    assert_feed_is_whole(site, serve(site))
