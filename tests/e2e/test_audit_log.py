"""Admins' actions: who, when and why."""
import hashlib
import time

import pytest

from support import chat
from support.api import Api, fails, key, serve
from support.secured import Secured
from support.site import Site
from support.wait import wait_for

pytestmark = pytest.mark.both_journals


def test_an_action_is_recorded_with_who_when_and_why(site):
    chat.create(site, {"secret": 3})
    secured = Secured(site)
    admin, reader = secured.grant("ops.test", "admin"), secured.grant("app.test", "reader")
    server = secured.start()
    before_ms = time.time_ns() // 1_000_000
    why = "déjà vu; DROP TABLE actions\n\x1b[2J"
    site.run("archive", "secret", "--force", "--reason", why, *secured.flags(admin))
    site.refused("rehome", "absent", "--to", "shard-1")
    site.refused("freeze", *secured.flags(reader))
    for unrecorded in [["status"], ["read", "secret"], ["sweep", "--dry-run"], ["audit"]]:
        site.run(*unrecorded)
    server.kill()
    failed, archived = site.json("audit")
    digest = hashlib.sha256(b"secret\n").hexdigest()
    assert archived["address"].startswith("ipv4:127.0.0.1:")
    assert before_ms <= archived["started_at_ms"] <= archived["ended_at_ms"]
    assert [archived[name] for name in ["caller", "method", "project", "request", "reason"]] == [
        "ops.test", "Archive", "app", f"key: sha256:{digest} force: true", why]
    assert (archived["outcome"], failed["outcome"]) == ("OK", "NOT_FOUND")
    assert (failed["caller"], failed["address"]) == ("owner", "")
    shown = site.run("audit").stdout
    assert "ops.test  Archive in app  OK" in shown and "déjà vu" in shown and "\x1b" not in shown
    assert server.stderr.count('"admin_action"') == 2


def test_every_admin_verb_carries_its_reason(site):
    chat.create(site, {"a": 3, "b": 3})
    site.project["feed"] = {"enabled": True}
    site.configure()
    site.serve()
    commands = [
        "sweep", "shard add two", "rehome a --to two", "rebuild-index", "scrub", "gc", "freeze",
        "unfreeze", "shard drain two", "abandon 1", "consumers drop x", "export --all --out all.db",
        "throttle reset --all", "erase b", "restore a", "archive a", "compact", "detach",
        "project remove app"]
    for command in commands:
        site.run(*command.split(), "--reason", command, status=(0, 1, 2))
    assert [action["reason"] for action in site.json("audit")] == commands[::-1]


def test_any_client_can_give_a_reason_of_limited_length(site):
    chat.create(site, {"a": 3})
    api = serve(site)
    unfreeze = api.channel.unary_unary("/coldshard.v1.AdminService/Unfreeze")
    unfreeze(b"", metadata=[("coldshard-why", "ticket 7")])
    with fails("INVALID_ARGUMENT", "LIMIT_EXCEEDED"):
        unfreeze(b"", metadata=[("coldshard-why", "x" * 1001)])
    with fails("INVALID_ARGUMENT", "BAD_REQUEST"):
        unfreeze(b"", metadata=[("coldshard-why-bin", b"\xff")])
    assert "1000 bytes" in site.refused("gc", "--reason", "x" * 20_000, status=(1, 2))
    assert [action.reason for action in api.ListActions().actions] == ["ticket 7"]


def test_each_admin_pages_through_its_own_projects_only(site):
    chat.create(site, {"a": 3})
    for name in ["two", "three"]:
        with Site(site.folder / name) as other:
            chat.create(other, {"a": 1})
        site.config["projects"].append(other.project | {"name": name, "root": f"{name}/root.db"})
    secured = Secured(site)
    some = secured.grant("some.test", "admin", "app", "two")
    every = secured.grant("every.test", "admin")
    secured.start()
    projects = ["app", "two", "three", "two"] * 3
    for project in projects:
        Api(site).Unfreeze(project=project)
    with fails("INVALID_ARGUMENT"):
        Api(site).AddProject()

    def listed(holder, **fields):
        pages = secured.api(holder).pages("ListActions", page_size=2, **fields)
        return [action.project for page in pages for action in page.actions][::-1]

    assert listed(every) == projects + [""]
    assert listed(some) == [project for project in projects if project != "three"]
    assert listed(some, project="app") == ["app"] * 3
    assert len(site.json("audit", "--limit", 5)) == 5
    with fails("INVALID_ARGUMENT", "BAD_PAGE_TOKEN"):
        Api(site).ListActions(page_token="guess")


def test_an_action_is_recorded_before_it_runs(site):
    chat.create(site, {"a": 3, "b": 3})
    server = site.serve()
    api = Api(site)
    api.finish("Archive", key=key("a"))
    with site.shard().connect() as shard:
        shard.execute("BEGIN IMMEDIATE")
        call = api.Archive(key=key("b"))
        wait_for(lambda: api.ListMigrations().migrations, "the move")
        server.kill()
        call.cancel()
    assert [action["outcome"] for action in site.json("audit")] == ["", "OK"]


def test_an_action_that_cannot_be_recorded_is_not_taken(site):
    chat.create(site, {"a": 3})
    site.serve()
    site.journal_sql("ALTER TABLE actions DROP COLUMN reason")
    assert "could not be recorded" in site.refused("archive", "a")
    assert site.tier("a") == "root"


def test_an_action_is_kept_even_if_nothing_was_ever_archived(site):
    chat.create(site, {"a": 3})
    site.run("export", "--all", "--out", "all.db")
    assert [action["method"] for action in site.json("audit")] == ["Export"]


def test_old_actions_are_forgotten_and_their_ids_not_used_again(site):
    chat.create(site, {"a": 3})
    site.drain()
    site.journal_sql("UPDATE actions SET started_at_ms = 1")
    site.run("gc")
    site.run("scrub")
    assert [(action["id"], action["method"]) for action in site.json("audit")] == [
        (3, "Scrub"), (2, "Collect")]
