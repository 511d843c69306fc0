"""The metrics, the alert rules and the dashboard, against a real Prometheus."""
import json
import re
import subprocess

import pytest
import yaml

from support import chat
from support.certificates import Authority
from support.probes import scrape
from support.process import REPOSITORY, free_loopback_address
from support.prometheus import Prometheus
from support.replica import enable_feed
from support.wait import wait_for

ALERTS_FILE = REPOSITORY / "deploy/prometheus/alerts.yml"
ALERT_TESTS_FILE = REPOSITORY / "tests/alerts/alerts_test.yml"
ALERTS = [rule for group in yaml.safe_load(ALERTS_FILE.read_text())["groups"]
          for rule in group["rules"]]
DASHBOARD = json.loads((REPOSITORY / "deploy/grafana/coldshard.json").read_text())


@pytest.fixture
def address(site):
    """Where the site serves its metrics, once it is started. Session "late" has not finished."""
    chat.create(site, {"private-a": 30, "private-b": 20, "late": 5}, live=["late"])
    address = free_loopback_address()
    site.configure(service={"metrics_listen": address})
    return address


def samples(address):
    lines = scrape(address).splitlines()
    pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    return {series: float(value) for series, value in pairs}


def sample(address, name):
    return samples(address)[f'coldshard_{name}{{project="app"}}']


def watch(site, address, rules):
    job = {"job_name": "coldshard", "static_configs": [{"targets": [address]}]}
    return Prometheus(site, {"scrape_configs": [job]}, rules)


def serve_and_use_every_feature(site):
    site.configure(tls=Authority(site.folder / "tls").issue("node.test").section)
    enable_feed(site)
    site.serve()
    site.drain()
    for command in [("search", "amber"), ("feed", "--consumer", "c"), ("gc",), ("scrub",)]:
        site.run(*command)
    taken = site.twin.value("SELECT id FROM messages WHERE session_id = 'private-b'")
    site.root.run(chat.insert("late", taken))
    site.refused("restore", "private-b")
    site.refused("archive", "nobody")


def test_metrics_follow_the_conventions_and_name_no_session(site, address):
    serve_and_use_every_feature(site)
    text = scrape(address)
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    assert "private" not in text


def test_drain_and_inflow_outlive_the_process_that_counted_them(site, address):
    site.configure(sweep={"session_ceiling": 1})
    site.run("sweep")
    site.serve()
    assert sample(address, "inflow_rows_total") == 100
    assert sample(address, "drained_rows_total") == 60
    assert sample(address, "backlog_rows") == 40


def test_the_ceiling_is_the_setting_or_what_the_disk_allows(site, address):
    site.configure(sweep={"root_ceiling_bytes": "1MiB"})
    server = site.serve()
    assert sample(address, "root_ceiling_bytes") == 2**20
    server.stop()
    site.configure(sweep={"root_ceiling_bytes": "256TiB"})
    site.serve()
    scraped = samples(address)
    live, free, disk, ceiling = (scraped[f'coldshard_root_{name}_bytes{{project="app"}}']
                                 for name in ["live", "free", "disk_free", "ceiling"])
    assert ceiling == live + free + disk


def test_the_oldest_migration_ages_until_it_closes(site, address):
    site.serve()
    site.run("archive", "private-a")
    assert sample(address, "oldest_migration_age_seconds") == 0
    with site.shard().connect() as shard:
        shard.execute("BEGIN IMMEDIATE")
        archive = site.start("archive", "private-b")
        age = wait_for(lambda: sample(address, "oldest_migration_age_seconds"), "a migration")
        wait_for(lambda: sample(address, "oldest_migration_age_seconds") > age, "it to age")
    archive.finish()
    assert sample(address, "oldest_migration_age_seconds") == 0


def test_a_storage_node_reports_the_lock_holds_of_its_root(site, address):
    node_address = free_loopback_address()
    site.project["node"] = "hot"
    site.configure(nodes=[{"name": "hot", "address": "unix:hot.sock"}])
    node = site.start("serve", "--role", "storage", "--node", "hot",
                      env={"COLDSHARD_SERVICE_METRICS_LISTEN": node_address})
    node.wait_until_listening(site.folder / "hot.sock")
    site.serve()
    site.drain()
    assert sample(node_address, "root_lock_hold_seconds_count") > 0
    assert not any("lock_hold" in series for series in samples(address))


def test_the_alert_rules_pass_their_tests():
    subprocess.run(["promtool", "test", "rules", ALERT_TESTS_FILE], check=True)
    tested = set(re.findall(r'alertname="(\w+)"', ALERT_TESTS_FILE.read_text()))
    assert tested == {rule["alert"] for rule in ALERTS}


def test_each_alert_links_to_its_runbook_entry():
    entries = re.findall(r"^### (\w+)$", (REPOSITORY / "docs/runbook.md").read_text(), re.MULTILINE)
    assert ({rule["alert"]: rule["annotations"]["runbook_url"] for rule in ALERTS}
            == {entry: f"docs/runbook.md#{entry.lower()}" for entry in entries})


def test_a_stall_fires_its_alert_which_clears_once_the_cause_is_gone(site, address):
    site.run("archive", "private-a")
    shard = site.shard().path
    away = shard.rename(shard.with_suffix(".away"))
    site.configure(sweep={"automatic": True, "interval": "100ms"})
    site.serve()
    # The rules as they are shipped, with a fifth of a second for each of their minutes.
    prometheus = watch(site, address, re.sub(
        r"\b(\d+)m\b", lambda minutes: f"{int(minutes[1]) * 200}ms", ALERTS_FILE.read_text()))

    def stalled():
        return prometheus.query('ALERTS{alertname="ColdshardBacklogStalled", alertstate="firing"}')

    assert [alert["project"] for alert in wait_for(stalled, "the alert")] == ["app"]
    away.rename(shard)
    wait_for(lambda: not stalled(), "the alert to clear")
    wait_for(lambda: site.tier("private-b") == "archive", "the drain")


def test_the_dashboard_and_the_alerts_ask_only_for_what_the_service_reports(site, address):
    serve_and_use_every_feature(site)
    prometheus = watch(site, address, ALERTS_FILE.read_text())

    def filled(query):
        return (query.replace("$job", "coldshard").replace("$project", "app")
                .replace("$__rate_interval", "1m"))

    for panel in DASHBOARD["panels"]:
        for target in panel.get("targets", []):
            series = wait_for(lambda: prometheus.query(filled(target["expr"])), target["expr"])
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(series[0])
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)",
                                           variable["query"]).groups()
            assert prometheus.api(f"label/{label}/values", **{"match[]": filled(selector)})
    wanted = {name for rule in ALERTS for name in re.findall(r"coldshard_\w+", rule["expr"])}
    assert wanted <= set(prometheus.api("label/__name__/values"))
