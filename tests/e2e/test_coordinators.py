"""Two coordinators on one PostgreSQL journal, with three storage nodes, over mutual TLS."""
import itertools
import signal
import uuid

import grpc
import pytest

from support import audit, chat
from support.api import Api, fails, key, mutation
from support.background import Repeating
from support.probes import get
from support.process import free_loopback_address
from support.secured import Secured
from support.site import Site
from support.toml_text import to_toml
from support.wait import wait_for

NODES = ["near", "left", "right"]


class Coordinator:
    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name
        self.address = free_loopback_address()
        self.start()

    def start(self):
        site, monitor = self.cluster.site, free_loopback_address()
        self.process = site.start("serve", "--role", "coordinator", env={
            "COLDSHARD_DATA_DIR": self.name, "COLDSHARD_SERVICE_LISTEN": self.address,
            "COLDSHARD_SERVICE_METRICS_LISTEN": monitor})
        wait_for(lambda: get(monitor, "/readyz")[0] == 200 or not self.process.running, self.name)
        assert self.process.running, self.process.stderr
        self.api = Api(site, channel=self.cluster.admin.channel(self.address))

    def run(self, *args):
        return self.cluster.site.json(*args, "--server", self.address, *self.cluster.admin.flags)

    def pause_in_mid_move(self):
        """Returns the epoch of each archive that it had begun, and not yet finalized."""
        def caught():
            self.process.send(signal.SIGSTOP)
            held = dict(self.cluster.site.journal.sql(f"""
                SELECT id, epoch FROM migrations WHERE closed = 0 AND state < 4
                AND owner LIKE '%/{self.name}:%' AND position('bulk' IN session_key) > 0"""))
            if not held:
                self.process.send(signal.SIGCONT)
            return held
        return wait_for(caught, f"{self.name} to be moving a session")


class Cluster:
    def __init__(self, site, postgres, **sections):
        self.site = site
        site.share_journal(postgres.create_database())
        secured = Secured(site)
        self.admin = secured.grant("admin.test", "admin")
        site.project["node"] = "near"
        site.configure(
            nodes=[{"name": name, "address": free_loopback_address()} for name in NODES],
            shards=[{"name": name, "node": name} for name in NODES[1:]], **sections)
        for name in NODES:
            secured.start("--role", "storage", "--node", name, monitor=free_loopback_address())
        self.one, self.two = Coordinator(self, "one"), Coordinator(self, "two")

    def await_takeover(self, held):
        def epochs_once_closed():
            rows = self.site.journal.sql(
                f"SELECT id, epoch, closed FROM migrations WHERE id = ANY(ARRAY{list(held)})")
            return all(closed for *_, closed in rows) and rows
        assert all(epoch > held[each] for each, epoch, _ in wait_for(epochs_once_closed, held))

    def on_either(self, call):
        """As a client behind a load balancer: tries until one of them answers."""
        apis = itertools.cycle([self.one.api, self.two.api])

        def answered():
            try:
                return [call(next(apis))]
            except grpc.RpcError as error:
                assert error.code().name in ("UNAVAILABLE", "DEADLINE_EXCEEDED"), error.details()
        return wait_for(answered, "either coordinator")[0]


def finish_sessions(site, numbers):
    site.application("BEGIN IMMEDIATE;" + "".join(f"""
        INSERT INTO sessions VALUES ('bulk{n}', 'untitled', 1);
        INSERT INTO messages SELECT 'bulk{n}.' || value, 'bulk{n}', value, 'amber ' || value
        FROM json_each('{list(range(10))}');""" for n in numbers) + "COMMIT")


def test_a_drain_outlives_a_pause_a_kill_and_a_restart_of_postgresql(site, postgres):
    chat.create(site, chat.many(100, 20) | {"read": 200, "written": 20})
    whole = chat.session_rows(site.twin, "read")
    cluster = Cluster(
        site, postgres, journal={"timeout": "2s"}, moves={"lease": "2s", "cooldown": "1s"},
        sweep={"automatic": True, "interval": "50ms", "group_sessions": 2},
        gc={"interval": "300ms", "grace": "0s"})
    numbers = itertools.count()

    def application():
        wait_for(lambda: site.root.count("messages") < 1000, "the backlog to shrink")
        finish_sessions(site, itertools.islice(numbers, 10))

    def reader():
        assert cluster.on_either(lambda api: api.stream("read", timeout=2)) == whole

    def writer():
        name = uuid.uuid4().hex
        cluster.on_either(lambda api: api.write(
            "written", mutation("insert", "messages", id=name, seq=-1), request_id=name, timeout=2))
        site.twin.run(chat.insert("written", name))

    with Repeating(application) as a, Repeating(reader) as b, Repeating(writer) as c:
        def load_goes_on():
            for load in a, b, c:
                load.wait_for_rounds(2)

        cluster.await_takeover(cluster.two.pause_in_mid_move())
        cluster.two.process.send(signal.SIGCONT)
        load_goes_on()

        held = cluster.one.pause_in_mid_move()
        cluster.one.process.kill()
        postgres.stop(crash=True)
        postgres.start()
        cluster.await_takeover(held)
        load_goes_on()

    wait_for(lambda: site.root.count("messages") == 0 and not site.journal.value(
        "SELECT count(*) FROM migrations WHERE closed = 0"), "the drain to finish by itself")
    cluster.two.process.stop()
    audit.assert_nothing_lost(site)


def test_two_sweeps_at_once_claim_the_stores_once_and_move_each_session_once(site, postgres):
    chat.create(site, chat.many(120, 5))
    cluster = Cluster(site, postgres, sweep={"group_sessions": 4, "survey_sessions": 25})
    sweeps = [each.api.Sweep(until_drained=True) for each in (cluster.one, cluster.two)]
    summaries = []
    for sweep in sweeps:
        summaries.append(list(sweep)[-1].update.summary)
        assert site.root.count("messages") == 0
    assert sum(summary.sessions for summary in summaries) == 120
    assert not any(summary.blocked_sessions or summary.failed_sessions for summary in summaries)
    assert site.journal.value("SELECT count(*) FROM migrations") == 120
    audit.assert_nothing_lost(site)


@pytest.mark.parametrize("heir", ["the other", "its restart"])
def test_a_drain_finishes_what_a_killed_coordinator_left(site, postgres, heir):
    chat.create(site, {f"bulk{n}": 5 for n in range(100)})
    # A restart does not wait for the lease.
    cluster = Cluster(site, postgres, sweep={"group_sessions": 1},
                      moves={"lease": "2s" if heir == "the other" else "1h"})
    sweep = cluster.one.api.Sweep(until_drained=True)
    held = cluster.one.pause_in_mid_move()
    cluster.one.process.kill()
    sweep.cancel()
    if heir == "its restart":
        cluster.one.start()
    (cluster.two if heir == "the other" else cluster.one).api.finish("Sweep", until_drained=True)
    assert site.root.count("messages") == 0
    cluster.await_takeover(held)
    audit.assert_nothing_lost(site)


def test_what_one_coordinator_changes_holds_on_the_other_at_once(site, postgres):
    chat.create(site, {"a": 5})
    site.project["feed"] = {"enabled": True}
    cluster = Cluster(site, postgres, service={"projects_dir": "tenants"})
    one, two = cluster.one.api, cluster.two.api

    with fails("INVALID_ARGUMENT", "BAD_REQUEST"):
        one.AddShard(shard="nowhere")
    one.AddShard(shard="extra", node="left")
    one.finish("Archive", key=key("a"))
    two.finish("Rehome", key=key("a"), shard="extra")
    assert one.stream("a") == chat.session_rows(site.twin, "a")
    one.finish("DrainShard", shard="extra")
    one.RemoveShard(shard="extra", force=True)
    assert [shard.name for shard in two.GetStatus().shards] == NODES[1:]

    one.SetThrottles(values={"sweep.row_budget": "7"})
    assert [each.value for each in two.ListThrottles().throttles if each.overridden] == ["7"]

    one.Freeze(reason="by one")
    with fails("FAILED_PRECONDITION", "FROZEN"):
        two.finish("Sweep")

    tenant = site.enter_context(Site(site.folder / "tenants/t"))
    chat.create(tenant, {"b": 3})
    entry = to_toml({"projects": [
        tenant.project | {"name": "t", "root": "t/root.db", "node": "near"}]})
    one.AddProject(config_toml=entry)
    cluster.two.run("backup", "--out", "backup")
    assert (site.folder / "backup/roots/t.db").is_file()
    with fails("ALREADY_EXISTS"):
        two.AddProject(config_toml=entry)
    assert two.stream("b", project="t") == chat.session_rows(tenant.twin, "b")
    two.RemoveProject(project="t")
    assert one.ListProjects().names == ["app"]
    with fails("NOT_FOUND", "PROJECT_NOT_FOUND"):
        one.Locate(project="t", key=key("b"))


def test_one_coordinator_recovers_and_backs_up_while_the_other_is_in_mid_move(site, postgres):
    chat.create(site, {f"bulk{n}": 5 for n in range(100)})
    cluster = Cluster(site, postgres, sweep={"group_sessions": 1}, journal={"timeout": "1s"})
    sweep = cluster.two.api.Sweep(until_drained=True)
    wait_for(lambda: site.root.count("messages") < 490, "some to be archived")
    held = cluster.two.pause_in_mid_move()
    recovery = cluster.one.run("recover")[-1]
    assert recovery["archived_sessions"] > 0 == recovery["lost_sessions"]
    cluster.two.process.send(signal.SIGCONT)
    cluster.await_takeover(held)
    cluster.one.run("backup", "--out", "backup")
    sweep.cancel()
    cluster.two.api.finish("Sweep", until_drained=True)
    assert site.root.count("messages") == 0
    assert [action["method"] for action in cluster.two.run("audit")] == [
        "Sweep", "Backup", "Recover", "Sweep"]
    audit.assert_nothing_lost(site)


def test_a_journal_that_loses_commits_under_its_coordinators_awaits_one_recovery(site, postgres):
    chat.create(site, {"a": 5, "b": 5, "c": 5})
    cluster = Cluster(site, postgres, moves={"lease": "1h"})
    one, two = cluster.one.api, cluster.two.api
    one.finish("Archive", key=key("a"))
    site.journal.save()
    two.finish("Archive", key=key("b"))
    one.finish("Restore", key=key("a"))
    site.journal.rewind()

    with fails("FAILED_PRECONDITION", "STORE_MISMATCH") as caught:
        one.finish("Archive", key=key("c"))
    assert "lost commits" in caught.value.details()
    assert cluster.one.run("recover")[-1]["archived_sessions"] == 1
    two.finish("Archive", key=key("c"))
    audit.assert_nothing_lost(site)


def test_a_journal_that_is_dropped_is_recovered_by_a_coordinator_that_restarts(site, postgres):
    chat.create(site, {"a": 5, "b": 5})
    cluster = Cluster(site, postgres)
    cluster.one.api.finish("Sweep")
    site.lose_journal()
    cluster.one.process.stop()
    cluster.one.start()
    assert cluster.one.run("recover")[-1]["archived_sessions"] == 2
    with fails("FAILED_PRECONDITION", "STORE_MISMATCH"):
        cluster.two.api.finish("Restore", all=True)
    audit.assert_nothing_lost(site)


def test_a_coordinator_with_stores_of_its_own_is_the_only_one(site, postgres):
    site.share_journal(postgres.create_database())
    chat.create(site, {"a": 5})
    elsewhere = {"env": {"COLDSHARD_DATA_DIR": "elsewhere"}}
    server = site.serve()
    assert "must be alone" in site.refused("serve", **elsewhere)
    assert "must be alone" in site.refused("sweep", **elsewhere)
    server.stop()
    site.run("status", **elsewhere)
