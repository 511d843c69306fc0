"""deploy/compose, as `docker-compose config` renders it."""
import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from stage import Chat, Container
from support.process import REPOSITORY, Process
from support.prometheus import Prometheus
from support.wait import wait_for


@pytest.fixture
def compose(stage):
    """A copy of the folder, as it is before `prepare`."""
    shutil.copytree(REPOSITORY / "deploy", stage.folder / "deploy",
                    ignore=shutil.ignore_patterns(".env", "tls"))
    return stage.folder / "deploy/compose"


@pytest.fixture
def chat(stage):
    return Chat(stage.volume("an $odd folder") / "app.db")


def prepare(compose, *args):
    return subprocess.run([compose / "prepare", *args], capture_output=True, text=True)


def render(compose):
    return subprocess.run(["docker-compose", "config", "--format=json"], cwd=compose,
                          capture_output=True, text=True)


def container_of(stage, name, service):
    # `config` writes a Compose file, in which a dollar sign is doubled.
    mounts = {each["target"]: Path(each["source"].replace("$$", "$")) if each["type"] == "bind"
              else stage.volume(each["source"]) for each in service["volumes"]}
    assert all(source.exists() for source in mounts.values())
    return Container(name, service.get("command"), service.get("environment", {}),
                     service.get("working_dir", "/"), mounts)


def test_the_cluster_drains_a_database_while_prometheus_watches(stage, compose, chat):
    assert prepare(compose, chat.path, stage.folder / "archive").returncode == 0
    services = json.loads(render(compose).stdout)["services"]
    containers = {name: container_of(stage, name, each) for name, each in services.items()}
    stage.hosts |= set(containers)

    settings = containers.pop("postgres").env
    stage.start_postgres(
        "postgres", *(settings[f"POSTGRES_{name}"] for name in ["USER", "PASSWORD", "DB"]))
    watcher = containers.pop("prometheus")
    config = yaml.safe_load(watcher.path("/etc/prometheus/prometheus.yml").read_text())
    (rules,) = (watcher.path(f"/etc/prometheus/{name}") for name in config["rule_files"])
    prometheus = Prometheus(stage, stage.mapped(watcher, config), rules.read_text())

    for name in sorted(containers, key=lambda name: "depends_on" in services[name]):
        stage.start(containers[name])
        check = services[name]["healthcheck"]["test"]
        assert check[:2] == ["CMD", "coldshard"]
        wait_for(lambda: stage.execute(containers[name], *check[2:]).finish((0, 1)).returncode == 0,
                 f"{name} to be healthy")

    def from_outside(coordinator, *args):
        (port,) = services[coordinator]["ports"]
        assert port["host_ip"] == "127.0.0.1"
        return Process(compose, [
            *args, "--server", stage.address(coordinator, port["target"]),
            "--tls-certificate=tls/admin/tls.crt", "--tls-key=tls/admin/tls.key",
            "--tls-ca=tls/ca.crt"]).finish()

    from_outside("coordinator-1", "sweep", "--until-drained")
    chat.assert_drained()
    assert len(list(stage.folder.glob("archive/cold-?/data/shards/chat/*.db"))) == 2
    wait_for(lambda: len(prometheus.query("coldshard_build_info and on (instance) up == 1")) == 5,
             "a scrape of every process")
    stage.stop(containers["coordinator-1"])
    stage.execute(containers["coordinator-2"], "verify").finish()
    from_outside("coordinator-2", "restore", "--all")
    chat.assert_restored()


def test_preparing_again_renews_only_the_certificates(stage, compose, chat):
    def files():
        assert prepare(compose, chat.path, stage.folder / "archive").returncode == 0
        return {path.relative_to(compose): path.read_bytes()
                for path in compose.rglob("*") if path.is_file()}

    first, second = files(), files()
    assert {path.name for path in second if first[path] != second[path]} == {"tls.crt"}
    assert all((compose / path).stat().st_mode & 0o077 == 0
               for path in second if path.suffix == ".key" or path.name == ".env")


def test_mistakes_are_named(stage, compose, chat):
    assert "run ./prepare first" in render(compose).stderr
    assert "is not a file" in prepare(compose, chat.path.parent, "archive").stderr
    assert "a colon" in prepare(compose, chat.path, stage.folder / "a:b").stderr
    prepare(compose, chat.path, stage.folder / "archive")
    assert "names other folders" in prepare(compose, chat.path, stage.folder / "other").stderr
