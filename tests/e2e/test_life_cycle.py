"""Probes, RPC metrics, and what SIGTERM does."""
import signal

import pytest

from support import chat
from support.api import Api, fails, key
from support.probes import get, scrape
from support.process import free_loopback_address
from support.secured import Secured
from support.wait import HANG_SECONDS, wait_for

SERVING, NOT_SERVING = b"\x08\x01", b"\x08\x02"


@pytest.fixture
def secured(site):
    chat.create(site, chat.many(300, 10))
    site.project["feed"] = {"enabled": True}
    return Secured(site)


def test_probes_need_no_certificate_in_either_role(site, secured):
    site.configure(nodes=[{"name": "cold", "address": free_loopback_address()}])
    assert "nothing answers" in site.refused("health")
    node = free_loopback_address()
    secured.start("--role", "storage", "--node", "cold", monitor=node)
    secured.start()
    for monitor in [secured.monitor, node]:
        assert get(monitor, "/livez") == (200, "live\n")
        assert get(monitor, "/readyz") == (200, "ready\n")
        assert get(monitor, "/")[0] == 404
        assert "coldshard_tls_expiry_timestamp_seconds" in scrape(monitor)
        assert site.run("health", "--address", monitor).stdout == "ready\n"
    assert site.json("health", "--live") == [{"status": "live"}]
    assert "HOST:PORT" in site.refused("health", "--address", "nowhere", status=2)


def test_calls_are_counted_by_code_and_timed(secured):
    api = secured.api(secured.grant("reader.test", "reader"))
    secured.start()
    api.stream("s000")
    for _ in range(2):
        with fails("NOT_FOUND"):
            api.Locate(key=key("absent"))
    with fails("PERMISSION_DENIED"):
        api.DeleteSession(key=key("s000"))
    lines = scrape(secured.monitor).splitlines()
    service = 'service="coldshard.v1.SessionService"'
    assert {line for line in lines if line.startswith("coldshard_rpc_requests_total")} == {
        f'coldshard_rpc_requests_total{{code="{code}",method="{method}",{service}}} {count}'
        for code, method, count in [("OK", "StreamRows", 1), ("NOT_FOUND", "Locate", 2),
                                    ("PERMISSION_DENIED", "DeleteSession", 1)]}
    assert f'coldshard_rpc_duration_seconds_count{{method="Locate",{service}}} 2' in lines


def test_a_stopping_service_is_unready_while_it_still_answers(site, secured):
    site.configure(service={"shutdown_delay": "1h"})
    api = secured.api(secured.grant("reader.test", "reader"))
    server = secured.start()
    health = api.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"", HANG_SECONDS)
    assert next(health) == SERVING
    server.send(signal.SIGTERM)
    assert next(health) == NOT_SERVING
    assert get(secured.monitor, "/readyz") == (503, "stopping\n")
    assert "not ready: stopping" in site.refused("health")
    site.run("health", "--live")
    assert api.stream("s000") == chat.session_rows(site.twin, "s000")


def test_sigterm_ends_streams_and_sweeps_and_releases_leases(site, secured):
    # Were the service to wait for any of these calls, the test would hang.
    site.configure(service={"shutdown_timeout": "1h"}, moves={"lease": "1h"},
                   sweep={"group_sessions": 1})
    api = secured.api(secured.grant("admin.test", "admin"))
    server = secured.start()
    health = api.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"", HANG_SECONDS)
    feed = api.StreamFeed(follow=True)
    assert next(health) == SERVING and next(feed).page.cursor
    sweep = api.Sweep(until_drained=True)
    wait_for(lambda: site.root.count("messages") < 3000, "the first purge")
    server.send(signal.SIGTERM)
    for stream in [sweep, feed]:
        with fails("UNAVAILABLE", "BUSY"):
            list(stream)
    assert '"drained"' in server.finish().stderr
    assert site.journal_sql("SELECT id FROM migrations WHERE owner != ''") == []
    site.drain()
    assert site.root.count("messages") == 0
    site.assert_restores()


def test_a_call_that_outlasts_the_timeout_is_cancelled(site):
    chat.create(site, {"big": 1})
    site.application("""
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 64)
        INSERT INTO messages SELECT i, 'big', i, zeroblob(1 << 20) FROM n""")
    site.configure(service={"shutdown_timeout": "50ms"})
    server = site.serve()
    unread = Api(site).StreamRows(key=key("big"))
    next(unread)
    server.stop()
    assert "calls_cancelled" in server.stderr
