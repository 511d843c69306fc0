"""Reading, listing and locating sessions through a stock gRPC client."""
import pytest
from coldshard.v1.common_pb2 import TIER_ARCHIVE, TIER_ROOT

from support import chat
from support.api import Api, cells, fails, key, serve


@pytest.fixture
def api(site):
    chat.create(site, {"a": 250, "b": 5, "empty": 0})
    site.configure(storage={"chunk_rows": 64}, shards=[{"name": "left"}, {"name": "right"}])
    return serve(site)


@pytest.fixture(params=["root", "archive"])
def either_tier(request, api):
    if request.param == "archive":
        api.finish("Sweep", until_drained=True)


def test_pages_in_both_directions_at_any_size(site, api, either_tier):
    for table, rows in chat.session_rows(site.twin, "a").items():
        for size in [1, 63, 64, 250, 10_000]:
            assert api.read("a", table, page_size=size) == rows
            assert api.read("a", table, page_size=size, newest_first=True) == rows[::-1]
    page = api.ReadRows(key=key("a"), table="MESSAGES").page
    assert (page.table, page.columns) == ("messages", ["id", "session_id", "seq", "body"])
    assert len(page.rows) == 100
    assert api.read("empty", "messages") == []


def test_a_stream_sends_the_anchor_and_then_parents_before_children(site, api, either_tier):
    whole = chat.session_rows(site.twin, "a")
    assert list(api.stream("a").items()) == list(whole.items())
    assert api.stream("a", table="parts", newest_first=True) == {"parts": whole["parts"][::-1]}
    assert list(api.stream("empty")) == ["sessions"]


def test_a_stream_resumes_after_any_message_in_the_other_tier(site, api):
    replies = list(api.StreamRows(key=key("a")))
    api.finish("Archive", key=key("a"))
    for n, reply in enumerate(replies):
        rest = api.StreamRows(key=key("a"), resume_token=reply.resume_token)
        assert [row for r in rest for row in cells(r.page)
                ] == [row for r in replies[n + 1:] for row in cells(r.page)]


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("rowids_taken", [False, True])
def test_a_page_token_survives_every_move(site, api, newest_first, rowids_taken):
    pages = api.pages("ReadRows", key=key("a"), table="messages", page_size=40,
                      newest_first=newest_first)
    rows = cells(next(pages).page)
    api.finish("Archive", key=key("a"))
    if rowids_taken:
        site.application("".join(chat.insert("empty", f"new{n}") for n in range(200)))
    for move, fields in [("Rehome", {"shard": "left"}), ("Rehome", {"shard": "right"}),
                         ("Restore", {}), ("Archive", {})]:
        rows += cells(next(pages).page)
        api.finish(move, key=key("a"), **fields)
    rows += [row for reply in pages for row in cells(reply.page)]
    assert rows == chat.session_rows(site.twin, "a")["messages"][::-1 if newest_first else 1]


def test_a_page_token_survives_a_restart_and_the_deletion_of_rows_already_read(site):
    chat.create(site, {"a": 20})
    rows = chat.session_rows(site.twin, "a")["messages"]
    server = site.serve()
    token = Api(site).ReadRows(key=key("a"), table="messages", page_size=10).next_page_token
    server.stop()
    site.application("DELETE FROM messages WHERE seq IN (3, 9)")
    assert serve(site).read("a", "messages", page_token=token) == rows[10:]


def test_a_token_serves_only_the_request_that_it_came_from(api):
    request = {"key": key("a"), "table": "messages"}
    token = api.ReadRows(**request).next_page_token
    for change in [{"key": key("b")}, {"table": "parts"}, {"newest_first": True},
                   {"page_token": "garbage"}, {"page_token": token[:len(token) // 2]}]:
        with fails("INVALID_ARGUMENT", "BAD_PAGE_TOKEN"):
            api.ReadRows(**(request | {"page_token": token} | change))
    for call in [lambda: api.ListSessions(page_token=token),
                 lambda: api.ListMigrations(page_token=token),
                 lambda: api.stream("a", resume_token="garbage")]:
        with fails("INVALID_ARGUMENT", "BAD_PAGE_TOKEN"):
            call()


@pytest.mark.parametrize("archived", [False, True])
def test_pages_of_large_rows_fit_a_default_client(site, api, archived):
    site.application("UPDATE messages SET body = hex(zeroblob(450000)) WHERE session_id = 'b'")
    if archived:
        api.finish("Archive", key=key("b"))
    replies = list(api.pages("ReadRows", key=key("b"), table="messages"))
    assert sum(len(reply.page.rows) for reply in replies) == 5
    assert max(r.ByteSize() for r in [*replies, *api.StreamRows(key=key("b"))]) < 2 << 20


def test_sessions_are_listed_in_key_order_with_their_tier(api):
    api.finish("Archive", key=key("b"))
    for size in [0, 1, 3]:
        assert [(session.key, session.tier) for reply in api.pages("ListSessions", page_size=size)
                for session in reply.sessions
                ] == [(key("a"), TIER_ROOT), (key("b"), TIER_ARCHIVE), (key("empty"), TIER_ROOT)]


def test_migrations_are_paged_newest_first(api):
    for move in ["Archive", "Restore"] * 3:
        api.finish(move, key=key("b"))
    ids = [migration.id for reply in api.pages("ListMigrations", include_closed=True, page_size=4)
           for migration in reply.migrations]
    assert len(ids) == 6 and ids == sorted(set(ids), reverse=True)


def test_refusals_carry_a_canonical_code_and_a_reason(api, either_tier):
    good = {"key": key("a"), "table": "messages"}
    for change, code, reason in [
            ({"key": key("nobody")}, "NOT_FOUND", "SESSION_NOT_FOUND"),
            ({"key": key("a' OR '1'='1")}, "NOT_FOUND", "SESSION_NOT_FOUND"),
            ({"project": "other"}, "NOT_FOUND", "PROJECT_NOT_FOUND"),
            ({"key": key()}, "INVALID_ARGUMENT", "BAD_REQUEST"),
            ({"key": key("a", "b")}, "INVALID_ARGUMENT", "BAD_REQUEST"),
            ({"table": ""}, "INVALID_ARGUMENT", "BAD_REQUEST"),
            ({"table": "sqlite_schema"}, "INVALID_ARGUMENT", "BAD_REQUEST"),
            ({"table": "messages; DROP TABLE parts"}, "INVALID_ARGUMENT", "BAD_REQUEST"),
            ({"page_size": -1}, "INVALID_ARGUMENT", None),
            ({"page_size": 10_001}, "INVALID_ARGUMENT", "LIMIT_EXCEEDED")]:
        with fails(code, reason):
            api.ReadRows(**(good | change))
    with fails("NOT_FOUND", "SESSION_NOT_FOUND"):
        api.Locate(key=key("nobody"))
    with fails("INVALID_ARGUMENT", "BAD_REQUEST"):
        api.finish("Restore")


def test_a_cancelled_sweep_is_finished_by_the_next(site):
    chat.create(site, chat.many(60, 20))
    site.configure(sweep={"group_sessions": 1})
    api = serve(site)
    sweep = api.Sweep(until_drained=True)
    next(sweep)
    sweep.cancel()
    api.finish("Sweep", until_drained=True)
    assert site.root.count("messages") == 0
    site.assert_restores()
