"""Shards are added, filled, evened out, emptied and removed, and every session stays whole."""
import pytest

from support import chat
from support.api import Api, fails, serve
from support.background import Repeating
from support.damage import remove
from support.wait import wait_for


def shards(site):
    return {line["status"]["name"]: line["status"] for line in site.json("shard", "list")}


def counts(site):
    return {name: shard["sessions"] for name, shard in shards(site).items()}


def test_a_drain_under_reads_with_a_kill_in_the_middle_loses_nothing(site):
    sizes = chat.many(60, 30)
    chat.create(site, sizes)
    site.drain()
    chunks = sorted(site.shard().column("SELECT data FROM chunks"))
    expected = {session: chat.session_rows(site.twin, session) for session in list(sizes)[::6]}
    site.configure(sweep={"group_sessions": 1}, gc={"grace": "0s", "interval": "20ms"})

    def read_through(api):
        def read():
            for session, rows in expected.items():
                assert api.stream(session) == rows
        return Repeating(read)

    server = site.serve()
    site.run("shard", "add", "new")
    with site.shard("new").connect() as target:
        with read_through(Api(site)) as reader:
            site.start("shard", "drain", "shard-1")
            wait_for(lambda: site.shard("new").count("copies") > 5, "the drain to begin")
            target.execute("BEGIN IMMEDIATE")
            reader.wait_for_rounds(1)
        server.kill()
    assert site.shard("new").count("copies") < 60
    site.configure(sweep={"automatic": True})
    with read_through(serve(site)) as reader:
        wait_for(lambda: site.shard().count("copies") == 0, "the service to finish the drain")
        reader.wait_for_rounds(1)
    site.run("shard", "remove", "shard-1")
    remove(site.shard().path)
    assert counts(site) == {"new": 60}
    assert sorted(site.shard("new").column("SELECT data FROM chunks")) == chunks
    site.run("verify")
    site.assert_matches_twin(site.export("--all"))


def test_a_shard_can_be_added_on_another_node(site):
    chat.create(site, {"a": 5, "b": 5})
    site.project["node"] = "near"
    site.configure(nodes=[{"name": name, "address": f"unix:{name}.sock"}
                          for name in ["near", "far"]], gc={"grace": "0s"})
    for node in ["near", "far"]:
        site.start("serve", "--role", "storage", "--node", node).wait_until_listening(
            site.folder / f"{node}.sock")
    site.serve()
    site.drain()
    site.run("shard", "add", "cold", "--node", "far")
    site.run("shard", "drain", "shard-1")
    assert site.json("gc")[-1]["collected_copies"] == 2
    assert [line["node"] for line in site.json("shard", "list")] == ["far", ""]
    assert "another" in site.refused("shard", "add", "cold", "--node", "near")
    site.run("erase", "b")
    site.twin.run("DELETE FROM sessions WHERE id = 'b'")
    site.assert_restores()


def test_rebalancing_follows_its_plan_and_then_rests(site):
    chat.create(site, chat.many(30, 40))
    site.drain()
    for name in ["b", "c"]:
        site.run("shard", "add", name)
    with site.unchanged():
        plan = [line for line in site.json("shard", "rebalance", "--dry-run")
                if "target_shard" in line]
    assert site.json("shard", "rebalance")[:-1] == plan
    assert all(9 <= count <= 11 for count in counts(site).values())
    assert site.json("shard", "rebalance")[-1]["sessions"] == 0
    site.assert_restores()


def test_the_embedded_default_opens_a_shard_when_one_is_full(site):
    chat.create_to_fill_shards(site)
    site.drain()
    assert counts(site) == {"shard-1": 2, "shard-2": 2, "shard-3": 2}
    assert shards(site)["shard-1"]["full"]
    site.assert_restores()


def test_listed_shards_fill_a_few_at_a_time_and_then_the_sweep_says_so(site):
    chat.create_to_fill_shards(site)
    site.configure(shards=[{"name": "a"}, {"name": "b"}], placement={"filling_shards": 1})
    for session in ["s000", "s001"]:
        site.run("archive", session)
    assert counts(site) == {"a": 2, "b": 0}
    assert "shard add" in site.refused("sweep", "--until-drained")
    site.run("shard", "add", "c")
    site.drain()
    assert counts(site) == {"a": 2, "b": 2, "c": 2}


def test_nothing_is_placed_on_a_disk_under_the_floor(site):
    chat.create(site, {"a": 3, "b": 3})
    site.run("archive", "a")
    site.configure(placement={"min_free_disk_bytes": "256TiB"})
    assert "min_free_disk_bytes" in site.refused("sweep", "--until-drained")
    assert counts(site) == {"shard-1": 1}
    site.assert_restores()


def test_a_shard_is_removed_only_once_it_is_empty(site):
    chat.create(site, {"a": 3})
    site.drain()
    assert "shard drain" in site.refused("shard", "remove", "shard-1", "--force")
    site.run("shard", "drain", "shard-1")
    assert counts(site) == {"shard-1": 0, "shard-2": 1}
    assert "draining" in site.refused("rehome", "a", "--to", "shard-1", status=2)
    assert "spare copies" in site.refused("shard", "remove", "shard-1")
    site.run("shard", "add", "shard-1")
    assert not shards(site)["shard-1"]["draining"]
    site.run("shard", "remove", "shard-1", "--force")
    assert counts(site) == {"shard-2": 1}
    site.assert_restores()


@pytest.mark.parametrize("name, node", [("../up", ""), ("", ""), ("x" * 65, ""), ("ok", "nowhere")])
def test_a_bad_name_or_node_is_refused(site, name, node):
    chat.create(site, {"a": 3})
    with fails("INVALID_ARGUMENT", "BAD_REQUEST"):
        serve(site).AddShard(shard=name, node=node)
    assert "belongs to another" in site.refused("shard", "add", "SHARD-1")
    assert list(shards(site)) == ["shard-1"]
