"""Changing the pace of a running service."""
import re

import pytest

from support import chat
from support.probes import scrape
from support.process import free_loopback_address
from support.wait import wait_for


def overrides(site):
    return {line["name"]: (line["value"], line["configured"])
            for line in site.json("throttle", "list") if line["overridden"]}


@pytest.mark.both_journals
def test_a_throttle_holds_at_once_and_after_a_restart_until_it_is_reset(site):
    chat.create(site, chat.many(20, 3))
    site.project["sweep"] = {"session_ceiling": 5}
    site.configure()
    server = site.serve()
    site.run("throttle", "set", "sweep.session_ceiling=2", "scrub.interval=1d12h")
    assert site.json("sweep")[-1]["sessions"] == 2
    server.kill()
    assert site.json("sweep")[-1]["sessions"] == 2
    site.serve()
    assert overrides(site) == {"sweep.session_ceiling": ("2", "5"), "scrub.interval": ("36h", "7d")}
    site.run("throttle", "reset", "sweep.session_ceiling")
    assert site.json("sweep")[-1]["sessions"] == 5
    assert list(overrides(site)) == ["scrub.interval"]
    site.run("throttle", "reset", "--all")
    assert overrides(site) == {}


def test_every_throttle_is_shown_as_it_can_be_set(site):
    chat.create(site, {"a": 3})
    shown = {line["name"]: line["value"] for line in site.json("throttle", "list")}
    site.run("throttle", "set", *(f"{name}={value}" for name, value in shown.items()))
    assert overrides(site) == {name: (value, value) for name, value in shown.items()}
    assert len(shown) == 16


@pytest.mark.both_journals
def test_a_resting_sweep_follows_what_another_coordinator_has_set(site):
    chat.create(site, {"a": 3, "b": 3}, live=["b"])
    site.configure(sweep={"automatic": True, "interval": "365d"})
    server = site.serve()
    wait_for(lambda: '"sweep"' in server.stderr, "the first tick")
    site.application("UPDATE sessions SET ended_at = 1 WHERE id = 'b'")
    site.journal_sql("""
        INSERT INTO throttles VALUES ('app', 'sweep.interval', '10ms'), ('app', 'later.x', '1')""")
    wait_for(lambda: site.root.count("messages") == 0, "the next tick")


def test_the_roots_node_follows_even_after_it_restarts(site):
    chat.create(site, {"a": 30, "b": 30, "c": 30})
    site.project["node"] = "near"
    site.configure(nodes=[{"name": "near", "address": "unix:near.sock"}])
    monitor = free_loopback_address()

    def start_node():
        return site.start("serve", "--role", "storage", "--node", "near",
                          env={"COLDSHARD_SERVICE_METRICS_LISTEN": monitor}
                          ).wait_until_listening(site.folder / "near.sock")

    def transactions():
        return int(re.search(r"^coldshard_root_lock_hold_seconds_count\S* (\d+)",
                             scrape(monitor), re.MULTILINE)[1])

    node = start_node()
    site.serve()
    site.run("archive", "a")
    unthrottled = transactions()
    site.run("throttle", "set", "storage.max_batch_rows=2")
    site.run("archive", "b")
    assert unthrottled < 20 <= transactions() - unthrottled
    node.stop()
    start_node()
    site.run("archive", "c")
    assert transactions() >= 20


@pytest.mark.parametrize("args, said", [
    (["set", "sweep.wall_time=1m", "sweep.row_budget=0"], "a whole number from 1 to"),
    (["set", "storage.lock_time=5"], "with its unit"),
    (["set", "gc.grace=0s"], "is no throttle"),
    (["set", "sweep.row_budget"], "NAME=VALUE"),
    (["reset", "sweep.row_budge"], "sweep.row_budget"),
    (["reset"], "--all"),
])
def test_a_bad_change_changes_nothing(site, args, said):
    chat.create(site, {"a": 3})
    assert said in site.refused("throttle", *args, status=2)
    assert overrides(site) == {}
