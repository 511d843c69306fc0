"""Garbage is deleted on positive evidence, after its grace period, and on nothing less."""
import urllib.request

import pytest

from support import chat
from support.damage import flip_a_bit, remove
from support.oracle import Database
from support.process import free_loopback_address
from support.wait import wait_for

NO_GRACE = {"grace": "0s", "recheck_interval": "0s"}
TWO_SHARDS = [{"name": "left"}, {"name": "right"}]


def gc(site, *flags):
    return site.json("gc", *flags)[-1]


def delete_unseen(site, where):
    site.drop_fences()
    site.application(f"DELETE FROM sessions WHERE {where}")


def test_a_superseded_copy_goes_after_its_grace_period_and_the_file_shrinks(site):
    chat.create(site, {"a": 5000, "b": 5})
    site.drain()
    site.run("restore", "a")
    assert (gc(site)["waiting_copies"], site.shard().count("copies")) == (1, 2)
    size = site.shard().path.stat().st_size
    site.configure(gc=NO_GRACE)
    with site.unchanged():
        assert gc(site, "--dry-run")["collected_copies"] == 1
    collection = gc(site)
    assert (collection["collected_copies"], site.shard().count("copies")) == (1, 1)
    assert site.shard().path.stat().st_size < size - collection["collected_bytes"] / 2
    assert site.status()["upkeep"]["collected_copies"] == 1
    site.shard().assert_sound()
    site.assert_restores()


def test_the_service_collects_a_deleted_session_by_itself(site):
    chat.create(site, {"a": 5, "b": 5})
    site.drain()
    address = free_loopback_address()
    site.configure(gc=NO_GRACE | {"interval": "10ms"}, service={"metrics_listen": address})
    site.serve()
    site.application("DELETE FROM sessions WHERE id = 'a'")
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    wait_for(lambda: b'coldshard_gc_collected_copies_total{project="app"} 1' in fetch(
        f"http://{address}/metrics").read(), "the collection")
    assert site.shard().count("copies") == 1
    assert site.json("migrations", "--all")[0]["direction"] == "discard"
    site.assert_restores()


@pytest.mark.parametrize("seen", [True, False])
def test_with_no_cascade_a_missing_anchor_is_no_evidence(site, seen):
    chat.create(site, {"a": 5, "b": 5}, reference="")
    site.configure(gc=NO_GRACE)
    site.drain()
    if not seen:
        site.drop_fences()
    site.application("DELETE FROM sessions WHERE id = 'a'")
    assert gc(site)["collected_copies"] == 0
    site.assert_restores()


def drain_with_no_anchor_table(site):
    chat.create(site, {"a": 5, "b": 5, "c": 5})
    site.adopt(site.project["tables"], {
        "key": ["session_id"],
        "query": "SELECT session_id, 1 AS finished_at_ms FROM messages GROUP BY session_id"})
    site.configure(gc=NO_GRACE, shards=TWO_SHARDS)
    assert site.drain()["sessions"] == 3


def count_copies(site):
    shards = [site.shard(each["name"]) for each in TWO_SHARDS]
    return sum(shard.count("copies") for shard in shards if shard.path.exists())


def test_with_no_anchor_table_nothing_is_collected_but_erasure_works(site):
    drain_with_no_anchor_table(site)
    site.run("restore", "a")
    other = "right" if site.json("locate", "b")[0]["shard"] == "left" else "left"
    site.run("rehome", "b", "--to", other)
    report, collection = site.json("gc")
    assert "no anchor table" in str(report)
    assert (collection["collected_copies"], collection["kept_copies"]) == (0, 2)
    assert count_copies(site) == 4
    site.run("erase", "b")
    assert count_copies(site) == 2
    site.twin.run("DELETE FROM messages WHERE session_id = 'b'")
    site.assert_restores()


def test_with_no_anchor_table_a_retention_still_deletes(site):
    drain_with_no_anchor_table(site)
    site.run("restore", "a")
    site.configure(gc={"retention": "1ms"})
    assert gc(site)["expired_sessions"] == 2
    assert count_copies(site) == 0
    assert chat.message_count(site.root, "a") == 5


def test_the_recheck_finds_exactly_the_sessions_that_went_unseen(site):
    chat.create(site, chat.many(30, 2))
    site.configure(gc={"recheck_interval": "0s", "batch_sessions": 7})
    site.drain()
    delete_unseen(site, "id IN ('s000', 's014', 's029')")
    first, second = gc(site), gc(site)
    assert (first["rechecked_sessions"], first["queued_orphans"]) == (30, 3)
    assert (second["queued_orphans"], second["collected_copies"]) == (0, 0)
    site.root.run("INSERT INTO sessions VALUES ('s014', 'untitled', 1014)")
    gc(site)
    assert site.status()["upkeep"]["orphans"] == 2
    site.configure(gc=NO_GRACE)
    assert gc(site)["collected_copies"] == 2
    assert len(site.json("read", "s014", "--table", "messages")) == 2


def test_a_page_that_is_mostly_orphans_stops_the_run(site):
    chat.create(site, chat.many(30, 2))
    site.configure(gc=NO_GRACE)
    site.drain()
    site.run("restore", "s029")
    delete_unseen(site, "id < 's020'")
    assert "--accept-orphans" in site.refused("gc")
    assert "20 of 29" in site.run("status").stdout
    assert site.shard().count("copies") == 30
    assert gc(site, "--accept-orphans")["collected_copies"] == 21
    assert site.status()["upkeep"]["collection_failure"] == ""
    site.assert_restores()


@pytest.mark.parametrize("fault", ["lost journal", "rewound journal", "old root", "frozen"])
def test_nothing_is_deleted_when_a_check_fails(site, fault):
    chat.create(site, {"a": 5, "b": 5})
    site.configure(gc=NO_GRACE)
    site.drain()
    journal, backup = Database(site.data_dir / "journal.db"), Database(site.folder / "backup.db")
    rewound = site.root if fault == "old root" else journal
    rewound.copy_to(backup)
    site.run("restore", "a")
    if fault == "lost journal":
        remove(journal.path)
    elif fault == "frozen":
        site.run("freeze")
    else:
        backup.copy_to(rewound)
    site.refused("gc")
    assert site.shard().count("copies") == 2


def test_a_spare_is_kept_while_the_copy_that_replaced_it_is_damaged(site):
    chat.create(site, {"a": 5})
    site.configure(gc=NO_GRACE, shards=TWO_SHARDS)
    site.run("archive", "a")
    site.run("rehome", "a", "--to", "right")
    flip_a_bit(site.shard("right"))
    report, collection = site.json("gc")
    assert (report["session"], collection["kept_copies"]) == (["a"], 1)
    assert site.shard("left").count("copies") == 1


def test_a_missing_shard_fails_the_run_after_the_others_are_collected(site):
    chat.create(site, {"a": 5, "b": 5})
    site.configure(gc=NO_GRACE, shards=TWO_SHARDS)
    site.run("archive", "a")
    site.run("archive", "b")
    site.run("restore", "--all")
    remove(site.shard("left").path)
    assert "left" in site.refused("gc")
    assert site.shard("right").count("copies") == 0


def test_retention_expires_only_archived_rows_and_keeps_the_anchor(site):
    chat.create(site, {"a": 5, "live": 5}, live=["live"])
    site.drain()
    for retention, expired in [("0s", 0), ("1h", 0), ("1ms", 1)]:
        site.project["gc"] = {"retention": retention}
        site.configure()
        assert gc(site)["expired_sessions"] == expired
    assert site.json("read", "a", "--table", "messages") == []
    assert site.shard().count("copies") == 1, "the copy still waits out its grace period"
    site.twin.run("DELETE FROM messages WHERE session_id = 'a'")
    site.assert_restores()


def test_search_finds_the_same_after_a_drain_and_nothing_of_what_was_collected(site):
    chat.create(site, {"kept": 30, "deleted": 30, "erased": 30})
    site.configure(gc=NO_GRACE)
    site.drain()

    def hits():
        return sorted(hit["session"][0] for hit in site.json("search", "amber", "--limit", 0))

    before = hits()
    assert set(before) == {"kept", "deleted", "erased"}
    site.run("shard", "drain", "shard-1")
    assert gc(site)["collected_copies"] == 3
    assert hits() == before
    site.application("DELETE FROM sessions WHERE id = 'deleted'")
    assert gc(site)["collected_copies"] == 1
    site.run("erase", "erased")
    assert hits() == [session for session in before if session == "kept"]


def test_a_session_with_strays_does_not_expire(site):
    chat.create(site, {"a": 5})
    site.configure(gc={"retention": "1ms"})
    site.drain()
    site.drop_fences()
    site.application(chat.insert("a"))
    assert gc(site)["expired_sessions"] == 0
    site.run("restore", "a")
    assert chat.message_count(site.root, "a") == 6


def test_the_scrub_reports_damage_by_session_until_it_is_gone(site):
    chat.create(site, {"good": 20, "bad": 10})
    site.drain()
    assert site.json("scrub")[-1]["sessions"] == 2
    flip_a_bit(site.shard())
    site.configure(scrub={"interval": "10ms"})
    server = site.serve()
    wait_for(lambda: site.status()["upkeep"]["damaged"] == [{"session": ["bad"]}], "the scrub")
    server.stop()
    site.run("scrub", status=(0, 1))  # The rest of the cycle that was interrupted.
    assert site.json("scrub", status=1)[0]["session"] == ["bad"]
    site.run("erase", "bad")
    assert site.status()["upkeep"]["damaged_sessions"] == 0
