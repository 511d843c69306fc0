"""Writing and deleting sessions through a stock gRPC client."""
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from coldshard.v1.common_pb2 import TIER_ROOT

from support import chat, stages
from support.api import Api, fails, key, mutation, serve, value, write_request
from support.background import Repeating


def message(name, **values):
    """The mutation that matches chat.insert."""
    return mutation("insert", "messages", id=name, seq=-1, **values)


@pytest.fixture
def api(site):
    chat.create(site, {"a": 10, "b": 10})
    return serve(site)


def test_a_write_creates_a_session_and_fills_in_its_key(site, api):
    reply = api.write("c", mutation("insert", "sessions", title="new"), message("m"),
                      mutation("insert", "parts", id="p", message_id="m", data=b"\0"))
    assert (reply.changed_rows, reply.replayed) == (3, False)
    site.twin.run("INSERT INTO sessions VALUES ('c', 'new', NULL);" + chat.insert("c", "m") +
                  "INSERT INTO parts VALUES ('p', 'm', x'00')")
    site.assert_matches_twin()


def test_each_operation_reaches_only_its_own_session(site, api):
    api.write("a", message("m"), mutation("upsert", "MESSAGES", ID="m", Seq=50),
              mutation("upsert", "messages", id="n", seq=51),
              mutation("update", "messages", {"body": None}, body="was null"),
              mutation("update", "parts", data=1.5), mutation("update", "sessions", title="t"),
              mutation("delete", "messages", {"seq": 3}))
    site.twin.run("""
        INSERT INTO messages VALUES ('m', 'a', 50, 'was null'), ('n', 'a', 51, 'was null');
        UPDATE parts SET data = 1.5
            WHERE message_id IN (SELECT id FROM messages WHERE session_id = 'a');
        UPDATE sessions SET title = 't' WHERE id = 'a';
        DELETE FROM messages WHERE session_id = 'a' AND seq = 3""")
    site.assert_matches_twin()


def test_values_are_stored_exactly_and_never_become_sql(site, api):
    values = [None, "", b"", 1, 1.0, "1", -0.0, -2**63, "a\0b", "'); DROP TABLE parts; --"]
    parts = [mutation("insert", "parts", id=f"p{n}", message_id="m", data=v)
             for n, v in enumerate(values + [None])]
    parts[-1].values["data"].raw_text = b"\xff"
    api.write("a", message("m"), *parts)
    site.twin.run(chat.insert("a", "m"))
    for n, v in enumerate(values):
        site.twin.rows("INSERT INTO parts VALUES (?, 'm', ?)", f"p{n}", v)
    site.twin.run(f"INSERT INTO parts VALUES ('p{len(values)}', 'm', CAST(x'ff' AS TEXT))")
    site.assert_matches_twin()


def test_a_refused_mutation_undoes_its_write(site, api):
    site.application("CREATE TABLE secrets(session_id, v);"
                     "CREATE TRIGGER polite BEFORE INSERT ON messages WHEN new.body = 'rude' "
                     "BEGIN SELECT RAISE(ABORT, 'be polite'); END")
    theirs = site.twin.value("SELECT id FROM messages WHERE session_id = 'b'")
    invalid = ("INVALID_ARGUMENT", "BAD_REQUEST")
    for bad, outcome in [
            (message("first"), ("ALREADY_EXISTS", "ALREADY_EXISTS")),
            (mutation("upsert", "messages", id=theirs, body="mine"), ("ALREADY_EXISTS",)),
            (message("m", body="rude"), ("FAILED_PRECONDITION", "CONSTRAINT_FAILED")),
            (message("m", session_id="b"), invalid),
            (mutation("update", "messages", session_id="b"), invalid),
            (mutation("insert", "parts", id="p", message_id=theirs), invalid),
            (mutation("update", "parts", message_id=theirs), invalid),
            (mutation("insert", "secrets", v=1), invalid),
            (mutation("unspecified", "messages", id="m"), invalid),
            (mutation("update", "messages"), invalid),
            (mutation("update", "messages", **{"body = 1 --": 1}), invalid),
            (mutation("delete", "messages", {"1 OR 1": 1}), invalid)]:
        with fails(*outcome):
            api.write("a", message("first"), bad)
    with fails("FAILED_PRECONDITION", "CONSTRAINT_FAILED"):
        api.write("no anchor", message("m"))
    with fails(*invalid):
        api.write("c", mutation("insert", "sessions"), mutation("update", "sessions", id="d"))
    site.assert_matches_twin()


def test_the_applications_triggers_apply(site, api):
    site.application("CREATE TABLE audit(id); CREATE TRIGGER log AFTER INSERT ON messages "
                     "BEGIN INSERT INTO audit VALUES (new.id); END")
    api.finish("Archive", key=key("a"))
    api.write("a", message("m"))
    assert site.root.column("SELECT id FROM audit") == ["m"]


def test_limits_are_refused_before_any_work(site, api):
    api.finish("Archive", key=key("a"))
    with fails("INVALID_ARGUMENT", "BAD_REQUEST"):
        api.write("a", message("m"), request_id="")
    with fails("INVALID_ARGUMENT"):
        api.write("a", message("m"), request_id="x" * 129)
    with fails("INVALID_ARGUMENT", "LIMIT_EXCEEDED"):
        api.write("a", *[message("m")] * 10_001)
    with fails("RESOURCE_EXHAUSTED"):  # gRPC's own answer to a message that is too large.
        api.write("a", message("m", body="x" * (16 << 20)))
    assert site.tier("a") == "archive"
    at_the_limit = [message(f"m{n}") for n in range(10_000)]
    assert api.write("a", *at_the_limit, request_id="x" * 128).changed_rows == 10_000


def test_a_retry_applies_once_even_after_a_move_and_a_crash(site):
    chat.create(site, {"a": 10, "b": 1})
    server = site.serve()
    api = Api(site)
    assert not api.write("a", message("m", body="x"), request_id="once").replayed
    api.finish("Archive", key=key("a"))
    server.kill()
    api = serve(site)
    reordered = mutation("insert", "messages", body="x", seq=-1, id="m")
    reply = api.write("a", reordered, request_id="once")
    assert (reply.replayed, reply.changed_rows) == (True, 1)
    reordered.values["body"].CopyFrom(value("y"))
    with fails("INVALID_ARGUMENT"):
        api.write("a", reordered, request_id="once")
    site.twin.run("INSERT INTO messages VALUES ('m', 'a', -1, 'x')")
    site.assert_restores()


def test_concurrent_writes_succeed_and_fail_each_by_itself(site, api):
    def write(n):
        if n % 5 == 0:
            with fails("ALREADY_EXISTS"):
                api.write("a", message(f"bad{n}"), message(f"bad{n}"))
        return api.write("a", message(f"m{n // 2}"), request_id=f"r{n // 2}").replayed

    api.finish("Archive", key=key("a"))
    with ThreadPoolExecutor(16) as pool:
        assert sum(pool.map(write, range(200))) == 100
    assert set(site.root.column("SELECT id FROM messages WHERE seq = -1")
               ) == {f"m{n}" for n in range(100)}


def outcomes(reply):
    return [each.failure.reason or (each.written.changed_rows, each.written.replayed)
            for each in reply.outcomes]


def test_a_batchs_writes_go_in_order_and_each_by_itself(site, api):
    site.application("CREATE TRIGGER veto BEFORE INSERT ON messages WHEN new.id = 'vetoed' "
                     "BEGIN SELECT RAISE(ROLLBACK, 'no'); END")
    api.finish("Archive", key=key("b"))
    writes = [write_request("a", "1", message("m")),
              write_request("a", "2", message("undone"), message("m")),
              write_request("b", "3", message("theirs")),
              write_request("a", "", message("nameless")),
              write_request("a", "4", message("vetoed")),
              write_request("a", "1", message("m")),
              write_request("a", "5", mutation("update", "messages", {"id": "m"}, body="x"))]
    refusals = ["ALREADY_EXISTS", "SESSION_ARCHIVED", "BAD_REQUEST", "CONSTRAINT_FAILED"]
    assert outcomes(api.WriteBatch(writes=writes)) == [(1, False), *refusals, (1, True), (1, False)]
    assert outcomes(api.WriteBatch(writes=writes)) == [(1, True), *refusals, (1, True), (1, True)]
    assert api.write("a", message("m"), request_id="1").replayed
    assert site.tier("b") == "archive"
    site.twin.run("INSERT INTO messages VALUES ('m', 'a', -1, 'x')")
    site.assert_restores()


def test_full_batches_span_commits_and_a_larger_one_is_refused_whole(site, api):
    def batch(name, size=1000):
        return [write_request("a", f"{name}{n}", message(f"{name}{n}")) for n in range(size)]

    with fails("INVALID_ARGUMENT", "LIMIT_EXCEEDED"):
        api.WriteBatch(writes=batch("over", 1001))
    with fails("INVALID_ARGUMENT", "BAD_REQUEST"):
        api.WriteBatch(writes=[*batch("ours", 1), write_request("a", "r", project="other")])
    assert outcomes(api.WriteBatch()) == []
    site.assert_matches_twin()
    with ThreadPoolExecutor(4) as pool:
        for reply in pool.map(lambda name: api.WriteBatch(writes=batch(name)), "wxyz"):
            assert outcomes(reply) == [(1, False)] * 1000
    written = site.root.column("SELECT id FROM messages WHERE seq = -1 ORDER BY rowid")
    assert sorted(written, key=lambda name: name[0]) == [
        f"{name}{n}" for name in "wxyz" for n in range(1000)]


def test_old_request_ids_are_forgotten_faster_than_new_ones_come(site, api):
    api.WriteBatch(writes=[write_request("a", f"old{n}", message(f"m{n}")) for n in range(30)])
    site.root.run("UPDATE coldshard_requests SET at_ms = 0")
    api.WriteBatch(writes=[write_request("a", f"new{n}", message(f"n{n}")) for n in range(20)])
    assert site.root.column("SELECT at_ms > 0 FROM coldshard_requests") == [1] * 20


def test_an_insert_counts_and_checks_its_own_row_and_not_a_triggers(site, api):
    site.application("""
        CREATE TABLE audit(id); INSERT INTO audit(rowid) VALUES (1000000);
        CREATE TRIGGER log AFTER INSERT ON messages BEGIN INSERT INTO audit VALUES (new.id); END;
        CREATE TRIGGER skip BEFORE INSERT ON messages WHEN new.id = 'skipped'
        BEGIN SELECT RAISE(IGNORE); END""")
    assert api.write("b", message("m")).changed_rows == 1
    assert api.write("a", message("skipped")).changed_rows == 0
    with fails("INVALID_ARGUMENT", "BAD_REQUEST"):
        api.write("a", message("n", session_id="b"))


@pytest.mark.parametrize("stage", stages.ALL)
def test_a_write_brings_the_session_back_from_any_stage(site, stage):
    stages.create(site, stage)
    api = serve(site)
    api.write("big", message("new"))
    assert api.Locate(key=key("big")).tier == TIER_ROOT
    site.twin.run(chat.insert("big"))
    site.drain()
    site.assert_restores()


def test_writes_racing_sweeps_all_succeed(site, api):
    names = (f"m{n}" for n in itertools.count())

    def write():
        name = next(names)
        session = "ab"[int(name[1:]) // 5 % 2]
        api.write(session, message(name))
        site.twin.run(chat.insert(session, name))

    with Repeating(write) as writer:
        for _ in range(20):
            api.finish("Sweep")
            writer.wait_for_rounds(1)
    site.assert_restores()


def test_a_write_past_its_deadline_can_be_retried(site, api):
    with site.root.connect() as application:
        application.execute("BEGIN IMMEDIATE")
        with fails("DEADLINE_EXCEEDED"):
            api.write("a", message("new"), request_id="retried", timeout=0.2)
        assert api.stream("a") == chat.session_rows(site.twin, "a")
    api.write("a", message("new"), request_id="retried")
    site.twin.run(chat.insert("a"))
    site.assert_matches_twin()


@pytest.mark.parametrize("reference", [chat.CASCADE, "REFERENCES sessions(id)", ""],
                         ids=["cascade", "no action", "no foreign key"])
def test_a_deleted_session_is_gone_from_either_tier_for_good(site, reference):
    chat.create(site, {"a": 10, "b": 10, "c": 10}, reference=reference)
    api = serve(site)
    api.finish("Archive", key=key("a"))
    for session in ["a", "b"]:
        for _ in range(2):
            api.DeleteSession(key=key(session), request_id=session)
        with fails("NOT_FOUND", "SESSION_NOT_FOUND"):
            api.DeleteSession(key=key(session), request_id=f"{session} again")
        with fails("NOT_FOUND", "SESSION_NOT_FOUND"):
            api.stream(session)
    api.write("a", mutation("insert", "sessions", title="reborn"))
    api.DeleteSession(key=key("a"), request_id="a")
    assert list(api.stream("a")) == ["sessions"]
    site.twin.run("""
        DELETE FROM messages WHERE session_id != 'c';
        DELETE FROM sessions WHERE id != 'c';
        INSERT INTO sessions VALUES ('a', 'reborn', NULL)""")
    site.assert_restores()


@pytest.mark.parametrize("stage", ["sealed", "purging", "restoring"])
def test_a_session_can_be_deleted_while_it_moves(site, stage):
    stages.create(site, stage)
    site.run("delete", "big")
    site.twin.run("DELETE FROM sessions WHERE id = 'big'")
    site.drain()
    site.assert_restores()
