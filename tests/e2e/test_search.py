"""`search` and `rebuild-index`, judged by a plain FTS5 table over the twin."""
import urllib.request

import pytest

from support import chat
from support.api import Api, fails, key, serve
from support.process import free_loopback_address
from support.wait import wait_for

QUERIES = ["amber", '"birch cedar"', "delta NOT ember", "NEAR(fjord grove, 1)", "jun*", "^kelp"]


def expected(site, query, tokenizer="unicode61"):
    with site.twin.connect() as db:
        db.executescript(f"""
            CREATE VIRTUAL TABLE temp.oracle USING fts5(body, tokenize = '{tokenizer}');
            INSERT INTO oracle(rowid, body) SELECT rowid, body FROM messages""")
        return sorted(db.execute("SELECT session_id, id FROM messages "
                                 "WHERE rowid IN (SELECT rowid FROM oracle(?))", (query,)))


def search(site, query, *more, **options):
    return site.json("search", query, "--limit", 0, *more, **options)


def rows(hits):
    return [(hit["session"][0], hit["key"][0]) for hit in hits]


def index_status(site):
    return site.json("rebuild-index", "--status")[0]


def two_shards(site):
    chat.create(site, chat.many(4, 40) | {"live": 9}, live=["live"])
    site.configure(shards=[{"name": "left"}, {"name": "right"}])
    for session in chat.many(4, 0):
        site.run("archive", session)


@pytest.mark.parametrize("own_index", [
    None, "", ", tokenize = porter", ", detail = none", ", columnsize = 0"])
def test_hits_are_the_same_in_every_tier(site, own_index):
    chat.create(site, chat.many(5, 60) | {"live": 20}, live=["live"])
    if own_index is not None:
        site.application(f"""
            CREATE VIRTUAL TABLE own USING fts5(id, body, content = messages {own_index});
            CREATE TRIGGER own_add AFTER INSERT ON messages BEGIN
              INSERT INTO own(rowid, id, body) VALUES (new.rowid, new.id, new.body); END;
            CREATE TRIGGER own_remove AFTER DELETE ON messages BEGIN
              INSERT INTO own(own, rowid, id, body) VALUES ('delete', old.rowid, old.id, old.body);
            END;
            INSERT INTO own(own) VALUES ('rebuild')""")
    site.serve()
    before = {query: rows(search(site, query)) for query in QUERIES}
    assert {q: sorted(hits) for q, hits in before.items()} == {
        q: expected(site, q) for q in QUERIES}
    for step in [("sweep", "--until-drained"), ("rebuild-index",), ("restore", "--all")]:
        site.run(*step)
        assert {query: rows(search(site, query)) for query in QUERIES} == before, step


def test_hits_are_the_same_throughout_a_sweep(site):
    chat.create(site, chat.many(30, 400), parts=0)
    site.configure(storage={"max_batch_rows": 64})
    api = serve(site)

    def paged():
        return [(hit.session.values[0].text, hit.key[0].text) for page in api.pages(
            "Search", query='"amber birch cedar"', page_size=25) for hit in page.hits]
    before = paged()
    assert sorted(before) == expected(site, '"amber birch cedar"')
    sweep = site.start("sweep", "--until-drained")
    while sweep.running:
        assert paged() == before
    sweep.finish()
    assert paged() == before


def test_the_verb_shows_limits_and_filters(site):
    two_shards(site)
    site.application("UPDATE messages SET body = 'see foo-bar\n\x1b[2J' WHERE session_id = 'live'")
    plain = site.run("search", "foo-bar", "--limit", 2)
    assert plain.stdout.count("live  messages  see [foo-bar]") == 2 and "\x1b" not in plain.stdout
    assert "more hits" in plain.stderr
    assert len(site.json("search", "amber")) == 20
    hits = search(site, "amber", "--session", "s001")
    assert {(*hit["session"], hit["table"], hit["tier"]) for hit in hits} == {
        ("s001", "messages", "archive")}
    assert site.run("search", "absent").stdout == ""
    assert "malformed" in site.refused("search", "amber AND", status=2)


def test_odd_keys_and_tables_are_searched(site):
    site.root.run("""
        CREATE TABLE sessions(id TEXT COLLATE NOCASE, n INTEGER, ended_at, PRIMARY KEY (id, n));
        CREATE TABLE "a b"(s TEXT, n TEXT, k TEXT PRIMARY KEY, rank, "x""y") WITHOUT ROWID;
        INSERT INTO sessions VALUES ('One', 1, 1);
        INSERT INTO "a b" VALUES ('one', '1', 'k2', 'word', NULL), ('ONE', '1', 'k1', 42, 'word'),
                                 ('orphan', '1', 'k3', 'word', NULL)""")
    site.adopt([{"name": "a b", "session_key": ["s", "n"], "search": ["rank", 'x"y']}],
               {"table": "sessions", "key": ["id", "n"], "finished_at_ms": "ended_at"})
    for tier in ["root", "archive"]:
        assert [(hit["session"], hit["key"], hit["tier"]) for hit in search(site, "word")] == [
            (["One", 1], ["k1"], tier), (["One", 1], ["k2"], tier)]
        assert len(search(site, "42", "--session", "one", "1")) == 1
        site.drain()


def test_a_failed_shard_is_never_an_empty_result(site):
    two_shards(site)
    everything = search(site, "amber")
    site.shard("left").path.unlink()
    partial = site.run("search", "amber", "--limit", 0, "--json", status=1)
    assert "incomplete" in partial.stderr and "shard left" in partial.stderr
    assert partial.lines == [hit for hit in everything if hit["shard"] != "left"] != everything
    api = serve(site)
    with fails("UNAVAILABLE", "STORE_MISSING"):
        api.Search(query="amber")
    reply = api.Search(query="amber", session=key("live"), allow_partial=True, mark_before="<b>")
    assert [(s.shard, s.failure.reason) for s in reply.shards] == [
        ("left", "STORE_MISSING"), ("right", "")]
    assert "<b>amber]" in reply.hits[0].snippet


def test_hits_follow_a_drained_shard_and_an_erasure(site):
    two_shards(site)
    before = rows(search(site, "amber"))
    site.run("shard", "drain", "left")
    hits = search(site, "amber")
    assert rows(hits) == before and {hit["shard"] for hit in hits} == {"", "right"}
    site.run("erase", "s001")
    assert rows(search(site, "amber")) == [row for row in before if row[0] != "s001"] != before


def test_a_change_of_config_is_reported_until_a_rebuild(site):
    chat.create(site, chat.many(2, 30))
    del site.table("messages")["search"]
    site.configure()
    site.drain()
    assert "no column to search" in site.refused("search", "amber", status=2)
    site.table("messages")["search"] = ["body"]
    site.project["search_tokenizer"] = "nonsense"
    site.configure()
    assert "search_tokenizer" in site.refused("check", status=2)
    site.project["search_tokenizer"] = "trigram"
    site.configure()
    assert "rebuild-index" in site.run("search", "mber").stderr
    assert index_status(site)["drifted"] and "rebuild-index" in site.run("status").stdout
    site.run("rebuild-index")
    assert sorted(rows(search(site, "mber"))) == expected(site, "mber", "trigram") != []
    assert site.status()["indexes"][0]["recovery"] == ""
    site.run("rebuild-index", "--roll-back")
    assert index_status(site)["drifted"]


def test_a_killed_rebuild_is_exclusive_and_resumes(site):
    chat.create(site, chat.many(4, 5000), parts=0)
    site.drain()
    before = search(site, '"amber birch cedar"')
    server = site.serve()
    api = Api(site)
    # A transaction for each row keeps it busy.
    held = api.RebuildIndex(batch_rows=1)
    wait_for(lambda: api.GetIndexStatus().indexes[0].HasField("rebuild"), "the lease")
    holder = index_status(site)["rebuild"]
    assert holder["liveness"] == "running"
    assert f"pid {holder['pid']}" in site.refused("rebuild-index")
    server.kill()
    held.cancel()
    assert index_status(site)["rebuild"]["liveness"] == "stopped"
    assert "resumes" in site.run("rebuild-index", "--status").stdout
    [result] = site.json("rebuild-index")
    assert result["promoted"] and result["generation"] == holder["generation"]
    assert result["rows"] < 20000 == index_status(site)["indexed_rows"]
    assert search(site, '"amber birch cedar"') == before


def test_metrics_count_searches_and_describe_indexes(site):
    two_shards(site)
    address = free_loopback_address()
    site.configure(service={"metrics_listen": address})
    serve(site).Search(query="amber")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    metrics = opener.open(f"http://{address}/metrics").read().decode()
    assert 'coldshard_search_seconds_count{outcome="ok",project="app"} 1' in metrics
    assert 'coldshard_index_generation{project="app",shard="left"} 1' in metrics


def test_a_rebuild_reports_every_shard_in_order_though_one_fails(site):
    names = ["a", "b", "c", "d", "e"]
    # The first takes far longer than the one beside it.
    sizes = dict(zip(chat.many(5, 0), [5000, 1, 2, 3, 4]))
    chat.create(site, sizes, parts=0)
    site.configure(shards=[{"name": name} for name in names])
    site.drain()
    for session, name in zip(sizes, names):
        if site.json("locate", session)[0]["shard"] != name:
            site.run("rehome", session, "--to", name)
    [lost] = site.folder.rglob("c.db")
    lost.unlink()
    results = site.json("rebuild-index", status=1)
    assert [(each["shard"], each["promoted"], each["rows"]) for each in results] == [
        ("a", True, 5000), ("b", True, 1), ("c", False, 0), ("d", True, 3), ("e", True, 4)]
    assert results[2]["failure"]["reason"] == "STORE_MISSING"
