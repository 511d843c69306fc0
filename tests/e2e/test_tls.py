"""Mutual TLS: between processes, from the CLI, and while certificates change."""
import shutil
from dataclasses import replace

import grpc
import pytest

from support import chat
from support.api import fails
from support.certificates import Authority
from support.probes import scrape
from support.process import free_loopback_address
from support.secured import Secured
from support.wait import wait_for


@pytest.fixture
def secured(site):
    chat.create(site, {"a": 30, "b": 20})
    return Secured(site)


def add_node(secured):
    """Puts the only shard on a node, which pulls from the root in the coordinator's process."""
    address = free_loopback_address()
    secured.site.configure(nodes=[{"name": "cold", "address": address}],
                           shards=[{"name": "cold", "node": "cold"}])
    return address


def start_node(secured, *args):
    return secured.start("--role", "storage", "--node", "cold", *args,
                         monitor=free_loopback_address())


def connects(secured, holder):
    try:
        return bool(secured.api(holder).ListProjects().names)
    except grpc.RpcError:
        return False


def test_processes_listen_on_one_address_and_are_reached_by_another(site, secured):
    admin = secured.grant("admin.test", "admin")
    own = secured.ca.issue("node.test", "localhost")
    node = add_node(secured)
    by_name = secured.address.replace("127.0.0.1", "localhost")
    site.configure(
        tls=own.section, service={"advertise": by_name},
        nodes=[{"name": "cold", "address": node.replace("127.0.0.1", "localhost"), "listen": node}])
    start_node(secured)
    secured.start()
    assert site.json("sweep", "--server", by_name, *admin.flags)[-1]["sessions"] == 2
    site.run("verify", "--server", by_name, env=admin.env)
    # The certificate does not name the IP address.
    assert "names that host" in site.refused("status", *secured.flags(admin))
    site.assert_restores()


def test_a_command_with_no_service_reaches_nodes_over_tls(site, secured):
    site.project["node"] = "cold"
    add_node(secured)
    start_node(secured)
    assert site.drain()["sessions"] == 2
    reader = secured.ca.issue("unlisted.test")
    assert "is no peer" in site.refused("restore", "--all", env=reader.env)
    site.assert_restores()


def test_certificates_and_the_ca_rotate_without_a_restart(site, secured):
    old = secured.grant("admin.test", "admin")
    old = replace(old, ca=shutil.copy(old.ca, site.folder / "old-ca.pem"))
    add_node(secured)
    node = start_node(secured)
    server = secured.start()
    connected = secured.api(old)
    assert connected.finish("Sweep").sessions == 2

    ca = Authority(site.folder / "new")
    new, own = ca.issue("admin.test"), ca.issue("node.test", "127.0.0.1", days=90)
    before = scrape(secured.monitor)
    for part in ["certificate", "key", "ca"]:
        shutil.copy(getattr(own, part), getattr(secured.own, part))
    wait_for(lambda: connects(secured, new), "the new certificates")
    wait_for(lambda: not connects(secured, replace(old, ca=new.ca)), "the old CA to be dropped")
    assert connected.GetStatus().archived_sessions == 2
    assert "certificates_reloaded" in server.stderr
    expiries = {line for text in [before, scrape(secured.monitor)] for line in text.splitlines()
                if line.startswith("coldshard_tls_expiry")}
    assert len(expiries) == 2

    # The coordinator's channel has to shake hands again, now with the new files.
    node.stop()
    start_node(secured)
    wait_for(lambda: not connected.GetStatus().shards[0].HasField("failure"), "the node")
    site.assert_restores()


def test_a_rotation_that_stops_half_way_leaves_the_old_certificate_in_use(secured):
    admin = secured.grant("admin.test", "admin")
    server = secured.start()
    renewed = secured.ca.issue("node.test", "127.0.0.1")
    shutil.copy(renewed.certificate, secured.own.certificate)
    wait_for(lambda: "is not the key of" in server.stderr, "the complaint")
    assert "coldshard_tls_files_rejected 1" in scrape(secured.monitor)
    assert connects(secured, admin)
    shutil.copy(renewed.key, secured.own.key)
    wait_for(lambda: "certificates_reloaded" in server.stderr, "the reload")
    assert "coldshard_tls_files_rejected 0" in scrape(secured.monitor)
    assert connects(secured, admin)


def test_an_expired_certificate_is_refused(secured):
    secured.grant("admin.test", "admin")
    secured.start()
    with fails("UNAVAILABLE"):
        secured.api(secured.ca.issue("admin.test", days=-1)).ListProjects()


def test_files_that_cannot_be_used_are_named(site, secured):
    own, other = secured.own, secured.ca.issue("other.test")
    cut = site.folder / "cut.pem"
    cut.write_bytes(own.ca.read_bytes() + own.ca.read_bytes()[:200])
    for holder, said in [
            (replace(own, key=other.key), "is not the key of"),
            (replace(own, key=own.certificate), "is not a private key"),
            (replace(own, certificate=own.key), "is not a whole certificate"),
            (replace(own, ca=cut), "cut.pem is not a whole certificate"),
            (replace(own, ca=site.folder / "absent.pem"), "absent.pem"),
            (secured.ca.issue("node.test", days=-1), "expired at")]:
        assert said in site.refused("serve", env=holder.env, status=2)
        assert said in site.refused("status", *secured.flags(holder), status=2)


def test_half_a_setup_is_refused(site, secured):
    flags = secured.own.flags
    assert "--tls-ca" in site.refused("status", "--server", secured.address, *flags[:4], status=2)
    assert "--server" in site.refused("status", *flags, status=2)
    assert "contradicts" in site.refused("serve", "--insecure", status=2)
    assert "--listen takes" in site.refused("serve", "--listen", "7400", status=2)
    del site.config["identities"]
    site.configure()
    assert "[[identities]]" in site.refused("serve", status=2)
    del site.config["tls"]["ca"]
    site.configure()
    assert "[tls] is incomplete" in site.refused("serve", status=2)


def test_plain_tcp_has_to_be_asked_for_in_every_role(site, secured):
    add_node(secured)
    del site.config["tls"]
    address = free_loopback_address()
    site.configure(service={"advertise": address})
    assert "--insecure" in site.refused("serve", "--role", "storage", "--node", "cold", status=2)
    start_node(secured, "--insecure")
    secured.start("--insecure", "--listen", address)
    assert site.json("status", "--server", address)[0]["project"] == "app"
    assert site.json("sweep", "--server", address)[-1]["sessions"] == 2
