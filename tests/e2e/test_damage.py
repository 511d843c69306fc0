"""Stores that are damaged, missing or swapped are noticed, and nothing is deleted on their word."""
import shutil

import pytest

from support import chat, stages
from support.api import fails, serve
from support.damage import flip_a_bit, remove
from support.oracle import Database
from support.site import Site


def lose_a_chunk(shard):
    shard.run("""DELETE FROM chunks WHERE (copy, first_row) = (
        SELECT copy, first_row FROM chunks ORDER BY copy DESC, first_row DESC LIMIT 1)""")


@pytest.mark.parametrize("damage", [
    lambda shard: flip_a_bit(shard, 0), flip_a_bit, lambda shard: flip_a_bit(shard, 1), lose_a_chunk
], ids=["first byte", "middle byte", "last byte", "lost chunk"])
def test_a_damaged_copy_is_reported_and_never_served_or_restored(site, damage):
    chat.create(site, {"good": 20, "bad": 300})
    site.configure(storage={"chunk_rows": 128})
    site.run("archive", "good")
    site.run("archive", "bad")
    site.run("verify")
    damage(site.shard())
    report, summary = site.json("verify", status=1)
    assert (report["session"], report["failure"]["reason"]) == (["bad"], "DAMAGED")
    assert summary["failed_sessions"] == 1
    api = serve(site)
    with fails("DATA_LOSS", "DAMAGED") as caught:
        api.stream("bad")
    assert "copy" in caught.value.details()
    site.refused("export", "--all", "--out", "out.db")
    assert not (site.folder / "out.db").exists()
    site.refused("restore", "--all")
    assert chat.sessions_with_messages(site.root) == {"good"}
    assert site.archived() == {"bad"}


@pytest.mark.parametrize("stage", ["sealed", "purging"])
def test_no_row_is_purged_on_the_word_of_a_damaged_copy(site, stage):
    stages.create(site, stage)
    flip_a_bit(site.shard())
    left = chat.message_count(site.root, "big")
    site.run("sweep", "--until-drained", status=(0, 1))
    if chat.message_count(site.root, "big") < left:
        site.assert_restores()  # Only a fresh, sound copy would justify the purge.


def test_a_missing_shard_is_not_recreated_and_the_others_keep_moving(site):
    chat.create(site, chat.many(6, 10))
    site.configure(shards=[{"name": "left"}, {"name": "right"}], sweep={"group_sessions": 1})
    site.run("archive", "s000")
    home = site.json("locate", "s000")[0]["shard"]
    lost, aside = site.shard(home), Database(site.folder / "aside.db")
    lost.copy_to(aside)
    remove(lost.path)
    assert site.drain()["sessions"] == 5
    for args in [["read", "s000"], ["restore", "s000"], ["verify"]]:
        assert home in site.refused(*args)
    assert {shard["name"]: shard["failure"]["reason"] for shard in site.status()["shards"]
            if shard.get("failure")} == {home: "STORE_MISSING"}
    assert not lost.path.exists()
    aside.path.rename(lost.path)
    site.assert_restores()


def test_nothing_leaves_the_root_while_its_only_shard_is_missing(site):
    chat.create(site, {"a": 3, "b": 3})
    site.run("archive", "a")
    remove(site.shard().path)
    assert "shard-1" in site.refused("sweep", "--until-drained")
    assert not site.shard().path.exists()
    assert chat.session_rows(site.root, "b") == chat.session_rows(site.twin, "b")


def assert_mismatch_touches_nothing(site):
    before = site.root.schema(), site.dump(site.root), site.shard().cells("chunks")
    site.refused("sweep", "--until-drained")
    with fails("FAILED_PRECONDITION", "STORE_MISMATCH"):
        serve(site).finish("Sweep")
    assert (site.root.schema(), site.dump(site.root), site.shard().cells("chunks")) == before


@pytest.mark.parametrize("archived_before_backup", [[], ["a"]], ids=["before any move", "later"])
def test_a_root_replaced_by_an_older_backup(site, archived_before_backup):
    chat.create(site, {"a": 5, "b": 5, "c": 5})
    for session in archived_before_backup:
        site.run("archive", session)
    backup = Database(site.folder / "backup.db")
    site.root.copy_to(backup)
    site.run("archive", "b")
    backup.copy_to(site.root)
    assert_mismatch_touches_nothing(site)


def test_a_root_replaced_by_another_database(site, tmp_path):
    with Site(tmp_path / "other") as other:
        for each in [site, other]:
            chat.create(each, {"a": 5, "b": 5})
            each.run("archive", "a")
        other.root.copy_to(site.root)
    assert_mismatch_touches_nothing(site)


def test_a_lost_journal(site):
    chat.create(site, {"a": 5, "b": 5})
    site.run("archive", "a")
    remove(site.data_dir / "journal.db")
    assert_mismatch_touches_nothing(site)


def test_a_rewound_journal(site):
    chat.create(site, {"a": 5, "b": 5, "c": 5})
    site.run("archive", "a")
    journal, backup = Database(site.data_dir / "journal.db"), Database(site.folder / "backup.db")
    journal.copy_to(backup)
    site.run("archive", "b")
    backup.copy_to(journal)
    assert_mismatch_touches_nothing(site)


def test_a_whole_site_can_be_copied_elsewhere(site, tmp_path):
    chat.create(site, {"a": 5})
    site.drain()
    copy = shutil.copytree(site.folder, tmp_path / "copy")
    site.run("restore", "--all", "--config", copy / "coldshard.toml")
    site.assert_matches_twin(Database(copy / "root.db"))
    assert site.root.count("messages") == 0
