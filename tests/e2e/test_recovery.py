"""`recover` and `backup`, as docs/recovery.md describes them."""
import itertools
import os
import re
import shutil
import stat
import subprocess

import pytest

from support import chat, stages
from support.background import Repeating
from support.damage import remove
from support.oracle import Database
from support.process import BINARY, REPOSITORY
from support.site import Site
from support.wait import HANG_SECONDS, wait_for

pytestmark = pytest.mark.both_journals


def restore_as_documented(site):
    page = (REPOSITORY / "docs/recovery.md").read_text()
    steps = re.search(r"### Restoring a backup.*?```sh\n(.*?)```", page, re.DOTALL)[1]
    if site.journal is not None:
        site.lose_journal()
        steps = steps.replace("coldshard recover", "coldshard move-journal; coldshard recover")
    subprocess.run(["sh", "-ec", f'coldshard() {{ "$COLDSHARD" "$@"; }}\n{steps}'], check=True,
                   cwd=site.folder, env=os.environ | {"COLDSHARD": str(BINARY)},
                   timeout=HANG_SECONDS)


class Nodes:
    """The root on one node, and a shard on another, each with a data directory of its own."""

    def __init__(self, site):
        self.site = site
        site.project["node"] = "near"
        site.configure(nodes=[{"name": n, "address": f"unix:{n}.sock"} for n in ["near", "far"]],
                       shards=[{"name": "listed", "node": "near"}])
        self.start()

    def start(self):
        self.processes = {
            name: self.site.start("serve", "--role", "storage", "--node", name,
                                  env={"COLDSHARD_DATA_DIR": name})
            for name in ["near", "far"]}
        for name, process in self.processes.items():
            process.wait_until_listening(self.site.folder / f"{name}.sock")

    def stop(self):
        for process in self.processes.values():
            process.kill()


@pytest.mark.parametrize("stage", ["sealed", "purging", "archived", "restoring"])
def test_every_row_comes_back_after_the_journal_is_deleted(site, stage):
    stages.create(site, stage)
    site.lose_journal()
    assert "coldshard recover" in site.refused("restore", "--all")
    assert "feed consumers" in site.run("recover").stdout
    site.run("verify")
    site.assert_matches_twin(site.export("--all"))
    site.assert_restores()


def test_shards_that_the_config_does_not_list_are_found(site):
    chat.create_to_fill_shards(site)
    site.run("shard", "add", "extra")
    site.drain()
    shards, hits = site.json("shard", "list"), site.json("search", "amber", "--limit", 0)
    site.lose_journal()
    site.run("status", status=(0, 1))
    with site.unchanged():
        forecast = site.json("recover", "--dry-run")
    assert forecast == site.json("recover")
    assert {"extra", "shard-2"} <= set(forecast[0]["found_shards"])
    assert [(s["status"]["name"], s["status"]["sessions"]) for s in site.json("shard", "list")] == [
        (s["status"]["name"], s["status"]["sessions"]) for s in shards]
    assert site.json("search", "amber", "--limit", 0) == hits != []
    site.assert_restores()


def test_a_running_service_recovers_an_older_root_and_its_feed_goes_on(site):
    chat.create(site, {"a": 5, "b": 5})
    site.project["feed"] = {"enabled": True}
    site.configure()
    site.run("archive", "a")
    older = Database(site.folder / "older.db")
    site.root.copy_to(older)
    site.run("restore", "a")
    site.run("archive", "b")
    older.copy_to(site.root)
    site.serve()
    assert "older backup" in site.refused("read", "a")
    unclaimed, recovery = site.json("recover")
    assert (unclaimed["session"], recovery["archived_sessions"]) == (["b"], 1)
    assert sum(line.get("table") == "messages" for line in site.json("feed")) == 10
    site.drain()
    site.assert_restores()


def test_a_shard_with_an_unclaimed_copy_is_not_taken_for_empty(site):
    chat.create(site, {"a": 5})
    site.run("archive", "a")
    site.run("restore", "a")
    older = Database(site.folder / "older.db")
    site.root.copy_to(older)
    site.run("archive", "a")
    older.copy_to(site.root)
    site.configure(gc={"grace": "0s"})
    site.run("recover")
    site.run("gc")
    site.run("shard", "add", "other")
    assert "unclaimed copy" in site.refused("shard", "remove", "shard-1")
    site.run("recover", "--discard-unclaimed")
    site.run("gc")
    site.run("shard", "remove", "shard-1")


def test_a_project_that_the_config_lacks_is_named(site):
    chat.create(site, {"a": 2})
    site.drain()
    shutil.copytree(site.shard().path.parent, site.data_dir / "shards" / "other")
    assert site.json("recover")[0]["unknown_projects"] == ["other"]


def add_project(site, name):
    other = site.enter_context(Site(site.folder / name))
    chat.create(other, {"b": 3})
    entry = other.project | {"name": name, "root": f"{name}/root.db"}
    site.configure(projects=[site.project, entry])
    site.run("sweep", "--project", name)
    return other


def test_a_project_that_cannot_be_recovered_does_not_hold_up_the_next(site):
    chat.create(site, {"a": 2})
    site.drain()
    other = add_project(site, "other")
    site.lose_journal()
    remove(site.shard().path)
    assert "--accept-loss" in site.refused("recover")
    site.run("restore", "--all", "--project", "other")
    other.assert_matches_twin()


def test_a_backup_leaves_out_no_project_that_has_archived_sessions(site):
    chat.create(site, {"a": 2})
    add_project(site, "other")
    site.configure(projects=[site.project])
    assert "project other" in site.refused("backup", "--out", "backup")
    assert list(site.folder.glob("backup*")) == []


def test_a_recovery_of_a_sound_project_goes_unnoticed_by_the_feed(site):
    chat.create(site, {"a": 2, "b": 2})
    site.project["feed"] = {"enabled": True}
    site.configure()
    site.run("archive", "a")
    site.run("feed", "--consumer", "one")
    site.run("recover")
    site.application(chat.insert("b"))
    assert [line["key"] for line in site.json("feed", "--consumer", "one")] == [["new"]]


def test_a_lost_shard_is_given_up_by_name(site):
    chat.create(site, {"a": 3, "b": 3, "c": 3})
    site.run("archive", "a")
    remove(site.shard().path)
    assert "recover --lost shard-1" in site.refused("shard", "remove", "shard-1", "--force")
    assert "recover --lost shard-1" in site.refused("recover")
    site.refused("recover", "--lost", "shard-7", status=2)
    refusal = site.refused("recover", "--lost", "shard-1")
    assert "session a" in refusal and "--accept-loss" in refusal
    lost, recovery = site.json("recover", "--lost", "shard-1", "--accept-loss")
    assert (lost["session"], lost["rows"], recovery["lost_rows"]) == (["a"], 6, 6)
    site.run("erase", "b")
    site.twin.run("DELETE FROM messages WHERE session_id = 'a'")
    site.twin.run("DELETE FROM sessions WHERE id = 'b'")
    site.application(chat.insert("a"))
    assert site.drain()["sessions"] == 2
    site.assert_restores()


def test_stores_on_nodes_are_recovered_and_backed_up(site):
    chat.create(site, chat.many(3, 20))
    nodes = Nodes(site)
    site.drain()
    site.run("shard", "add", "added", "--node", "far")
    site.run("rehome", "s000", "--to", "added")
    nodes.stop()
    site.lose_journal()
    nodes.start()
    assert site.json("recover")[0]["found_shards"] == ["added"]
    site.run("backup", "--out", "backup")
    nodes.processes["far"].kill()
    assert "far" in site.refused("recover")
    site.refused("backup", "--out", "second")
    assert list(site.folder.glob("second*")) == []

    nodes.stop()
    for name in ["near", "far"]:
        shutil.rmtree(site.folder / name)
        shutil.copytree(site.folder / "backup/nodes" / name, site.folder / name)
    remove(site.root.path)
    shutil.copy(site.folder / "backup/roots/app.db", site.root.path)
    site.lose_journal()
    shutil.copy(site.folder / "backup/data/journal.db", site.data_dir)
    if site.journal is not None:
        site.run("move-journal")
    nodes.start()
    assert "coldshard recover" in site.refused("sweep")
    site.run("recover", "--discard-unclaimed")
    assert site.json("locate", "s000")[0]["shard"] == "added"
    site.assert_restores()


def test_a_backup_taken_mid_sweep_restores_whole(site):
    chat.create(site, chat.many(40, 100) | {"live": 5}, live=["live"])
    site.configure(storage=stages.SHORT_BATCHES, sweep={"group_sessions": 2})
    server = site.serve()
    numbers = itertools.count()
    with Repeating(lambda: site.application(chat.insert("live", f"new{next(numbers):06}"))):
        sweep = site.start("sweep", "--until-drained")
        wait_for(lambda: len(chat.sessions_with_messages(site.root)) < 41, "the first purge")
        written = chat.message_count(site.root, "live")
        site.run("backup", "--out", "backup")
        sweep.finish()
    server.stop()

    backup = site.folder / "backup"
    assert {stat.S_IMODE(path.stat().st_mode) for path in [backup, *backup.rglob("*")]} == {
        0o600, 0o700}
    restore_as_documented(site)
    kept = chat.message_count(site.root, "live")
    assert kept >= written
    site.twin.run(f"DELETE FROM messages WHERE id GLOB 'new*' AND id >= 'new{kept - 5:06}'")
    site.drain()
    site.assert_restores()


def test_a_backup_replaces_nothing_and_one_that_is_killed_has_no_name(site):
    chat.create(site, {"a": 3}, journal="DELETE")
    site.drain()
    assert "already exists" in site.refused("backup", "--out", "data")
    with site.root.connect() as db:
        db.execute("BEGIN EXCLUSIVE")
        backup = site.start("backup", "--out", "backup")
        wait_for(lambda: list(site.folder.glob("backup.partial-*/data/journal.db")), "the journal")
        backup.kill()
    assert not (site.folder / "backup").exists()
    site.run("backup", "--out", "backup/")
    restore_as_documented(site)
    site.assert_restores()
