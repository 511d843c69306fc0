"""The coordinator, the root and two shards as four processes."""
import pytest

from support import chat, stages
from support.api import Api, fails, key, mutation, write_request
from support.background import Repeating
from support.wait import wait_for

NODES = ["near", "left", "right"]


class Cluster:
    def __init__(self, site):
        self.site = site
        site.project["node"] = "near"
        site.configure(nodes=[{"name": name, "address": f"unix:{name}.sock"} for name in NODES],
                       shards=[{"name": name, "node": name} for name in ["left", "right"]])
        # The default, which leaves time for a node to reconnect to one that has restarted.
        site.configure(moves={"retry_backoff": "500ms"})
        self.processes = {}
        for name in [*NODES, "coordinator"]:
            self.start(name)

    def start(self, name):
        if name == "coordinator":
            self.processes[name] = self.site.serve("--role", "coordinator")
            self.api = Api(self.site)
        else:
            self.processes[name] = self.site.start("serve", "--role", "storage", "--node", name)
            self.processes[name].wait_until_listening(self.site.folder / f"{name}.sock")

    def restart(self, name):
        self.start(name)
        wait_for(self.healthy, f"the coordinator to reach {name}")

    def healthy(self):
        status = self.api.GetStatus()
        return not status.HasField("root_failure") and not any(
            shard.HasField("failure") for shard in status.shards)

    def other_shard(self, session):
        return {"left": "right", "right": "left"}[self.api.Locate(key=key(session)).shard]


def test_sessions_move_among_separate_processes(site):
    chat.create(site, chat.many(6, 50) | {"live": 5}, live=["live"])
    cluster = Cluster(site)
    hits = [hit["key"] for hit in site.json("search", "amber", "--limit", 0)]
    assert site.drain()["sessions"] == 6
    site.run("rebuild-index")
    assert [hit["key"] for hit in site.json("search", "amber", "--limit", 0)] == hits != []
    assert chat.sessions_with_messages(site.root) == {"live"}
    for _ in range(2):
        target = cluster.other_shard("s000")
        site.run("rehome", "s000", "--to", target)
        assert site.json("locate", "s000")[0]["shard"] == target
        assert cluster.api.stream("s000") == chat.session_rows(site.twin, "s000")
    site.run("verify")
    cluster.api.write("s001", mutation("insert", "messages", id="new", seq=-1))
    reply = cluster.api.WriteBatch(writes=[
        write_request(session, session, mutation("insert", "messages", id="newer", seq=-1))
        for session in ["s002", "s001"]])
    assert [each.failure.reason for each in reply.outcomes] == ["SESSION_ARCHIVED", ""]
    site.twin.run(chat.insert("s001") + chat.insert("s001", "newer"))
    site.assert_matches_twin(site.export("--all"))
    site.assert_restores()
    for process in cluster.processes.values():
        process.stop()


def test_rehome_refuses_an_unknown_shard_and_a_session_in_the_root(site):
    chat.create(site, {"a": 3, "b": 3})
    site.configure(shards=[{"name": "left"}, {"name": "right"}])
    site.run("archive", "a")
    assert "middle" in site.refused("rehome", "a", "--to", "middle", status=(1, 2))
    assert "next:" in site.refused("rehome", "b", "--to", "left", status=(1, 2))
    site.assert_restores()


def test_a_shard_that_is_down_costs_only_its_own_sessions(site):
    chat.create(site, {"a": 30, "b": 20})
    cluster = Cluster(site)
    site.run("archive", "a")
    home = cluster.api.Locate(key=key("a")).shard
    cluster.processes[home].kill()
    with fails("UNAVAILABLE"):
        cluster.api.stream("a")
    assert [shard["name"] for shard in site.json("status", status=(0, 1))[0]["shards"]
            if shard.get("failure")] == [home]
    assert site.drain()["sessions"] == 1
    cluster.restart(home)
    site.assert_restores()


@pytest.mark.parametrize("victim", ["near", "left", "coordinator"])
def test_a_process_killed_during_a_sweep_loses_nothing(site, victim):
    chat.create(site, chat.many(40, 50))
    # However long the restart takes, the move that the kill interrupts is not poisoned.
    site.configure(sweep={"group_sessions": 1}, moves={"max_attempts": 1000})
    cluster = Cluster(site)
    sweep = site.start("sweep", "--until-drained")
    wait_for(lambda: site.root.count("messages") < 2000, "the first purge")
    cluster.processes[victim].kill()
    cluster.restart(victim)
    sweep.finish(status=(0, 1))
    site.drain()
    assert site.root.count("messages") == 0
    site.run("verify")
    site.assert_restores()


def test_a_root_that_goes_down_ends_the_tick_before_more_is_journaled(site):
    chat.create(site, chat.many(200, 10))
    site.configure(sweep={"group_sessions": 1})
    cluster = Cluster(site)
    sweep = site.start("sweep", "--until-drained")
    wait_for(lambda: site.root.count("messages") < 2000, "the first purge")
    cluster.processes["near"].kill()
    sweep.finish(status=(0, 1))
    assert len([line for line in site.json("migrations") if line["state"] != "published"]) <= 2
    assert not site.status()["breaker_open"]


@pytest.mark.parametrize("separate", [False, True], ids=["one process", "four processes"])
def test_readers_see_the_whole_session_during_every_move(site, separate):
    chat.create(site, {"a": 600, "live": 50}, live=["live"])
    site.configure(shards=[{"name": "left"}, {"name": "right"}], storage=stages.SHORT_BATCHES)
    if separate:
        Cluster(site)
    else:
        site.serve()
    api = Api(site)
    whole = chat.session_rows(site.twin, "a")

    def read_pages():
        assert api.read("a", "messages", page_size=70) == whole["messages"]
        assert api.read("a", "parts", page_size=70, newest_first=True) == whole["parts"][::-1]

    def read_stream():
        assert api.stream("a") == whole

    with Repeating(read_pages) as paged, Repeating(read_stream) as streamed:
        for _ in range(4):
            api.finish("Archive", key=key("a"))
            for shard in ["left", "right"]:
                api.finish("Rehome", key=key("a"), shard=shard)
            api.finish("Restore", key=key("a"))
        paged.wait_for_rounds(1)
        streamed.wait_for_rounds(1)
    site.assert_matches_twin()
