"""`serve`: who can reach it, and what it tells its operator."""
import json
import re
import stat

from support import chat
from support.api import Api, fails, key, mutation, serve
from support.probes import scrape
from support.process import free_loopback_address
from support.wait import HANG_SECONDS, wait_for


def test_only_the_owner_can_reach_the_socket_and_the_data(site):
    chat.create(site, {"a": 3})
    site.serve()
    site.drain()
    assert stat.S_IMODE(site.data_dir.stat().st_mode) == 0o700
    assert stat.S_IMODE(site.socket.stat().st_mode) & 0o077 == 0


def test_listening_on_tcp_has_to_be_asked_for(site):
    chat.create(site, {"a": 3})
    site.configure(service={"listen": free_loopback_address()})
    assert "--insecure" in site.refused("serve", status=2)


def test_health(site):
    chat.create(site, {"a": 3})
    check = serve(site).channel.unary_unary("/grpc.health.v1.Health/Check")
    assert check(b"", HANG_SECONDS) == b"\x08\x01"  # status: SERVING


def test_reflection(site):
    chat.create(site, {"a": 3})
    reflect = serve(site).channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    list_services, describe_symbol = b"\x3a\x00", b"\x22\x19coldshard.v1.AdminService"
    services, descriptor = reflect(iter([list_services, describe_symbol]), HANG_SECONDS)
    assert b"coldshard.v1.AdminService" in services and b"coldshard.v1.SessionService" in services
    assert b"SweepRequest" in descriptor


def test_metrics_count_archived_rows(site):
    chat.create(site, {"a": 617})
    address = free_loopback_address()
    site.configure(service={"metrics_listen": address})
    serve(site).finish("Sweep", until_drained=True)
    wait_for(lambda: re.search(r'^coldshard_\w*rows\w*\{.*project="app".*\} 1234$',
                               scrape(address), re.MULTILINE), "a metric of the rows archived")


def test_logs_are_json_and_hold_no_row_contents(site):
    chat.create(site, {"a": 30, "b": 20})
    site.configure(service={"log_level": "debug"})
    server = site.serve()
    api = Api(site)
    api.finish("Sweep", until_drained=True)
    api.stream("a")
    secret = mutation("insert", "messages", id="new", body="confidential")
    api.write("a", secret)
    with fails("ALREADY_EXISTS"):
        api.write("a", secret)
    taken = site.twin.value("SELECT id FROM messages WHERE session_id = 'b'")
    site.root.run(chat.insert("a", taken))
    site.refused("restore", "b")
    server.stop()
    records = [json.loads(line) for line in server.stderr.splitlines()]
    assert records and all("level" in record for record in records)
    assert [word for word in [*chat.WORDS, "confidential", taken] if word in server.stderr] == []


def test_a_second_server_on_the_same_data_is_refused(site):
    chat.create(site, {"a": 3})
    api = serve(site)
    assert "next:" in site.refused("serve")
    assert api.GetStatus().project == "app"
    assert site.drain()["sessions"] == 1


def test_a_server_starts_over_the_socket_of_one_that_was_killed(site):
    chat.create(site, {"a": 3})
    site.serve().kill()
    assert site.drain()["sessions"] == 1
    assert serve(site).Locate(key=key("a")).shard == "shard-1"


def test_the_cli_reaches_a_server_by_address_with_no_config(site):
    chat.create(site, {"a": 3})
    site.serve()
    site.config_file.unlink()
    assert site.json("sweep", "--server", f"unix:{site.socket}")[-1]["sessions"] == 1


def test_with_no_config_it_serves_a_built_in_chat_schema(site):
    env = {"COLDSHARD_SERVICE_METRICS_LISTEN": free_loopback_address()}
    server = site.serve(env=env)
    api = Api(site)
    api.write("first", mutation("insert", "chat_sessions"),
              mutation("insert", "chat_messages", id="m1", role="user", content="hello"))
    written = api.stream("first")
    api.finish("Archive", key=key("first"), force=True)
    server.stop()
    site.serve(env=env)
    assert len(written["chat_messages"]) == 1
    assert Api(site).stream("first") == written
