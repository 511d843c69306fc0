"""Runs a deployment's containers as processes, with folders for volumes and loopback for a network.

Each path and address is mapped before a process sees it. A host that the deployment lacks is an
error, and a path outside a container's mounts can be neither read nor written.
"""
import re
import subprocess
import tomllib
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePath
from urllib.parse import urlsplit

from cryptography import x509

from support import postgres
from support.oracle import Database
from support.probes import get
from support.process import Process, free_loopback_address
from support.toml_text import to_toml
from support.wait import wait_for


@dataclass
class Container:
    host: str
    args: list[str]
    env: dict[str, str]
    workdir: str
    mounts: dict[str, Path]

    def path(self, inside):
        inside = PurePath(self.workdir, inside)
        for target in sorted(self.mounts, key=len, reverse=True):
            if inside.is_relative_to(target):
                return self.mounts[target] / inside.relative_to(target)
        return Path("/dev/null", *inside.parts[1:])


class Stage(ExitStack):
    """Leaving ends its processes."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.hosts = set()
        self._addresses = {}
        self._running = {}

    def volume(self, name):
        folder = self.folder / "volumes" / name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def address(self, host, port):
        assert host in self.hosts
        while (host, port) not in self._addresses:
            if (free := free_loopback_address()) not in self._addresses.values():
                self._addresses[host, port] = free
        return self._addresses[host, port]

    def mapped(self, container, value):
        """A config, or any part of one, with the paths and addresses of this machine."""
        if isinstance(value, dict):
            return {key: self.mapped(container, each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.mapped(container, each) for each in value]
        if not isinstance(value, str):
            return value
        if path := re.fullmatch(r"(unix:|)(/.*)", value):
            return f"{path[1]}{container.path(path[2])}"
        if "://" in value:
            url = urlsplit(value)
            user = url.netloc.rpartition("@")[0]
            return url._replace(netloc=f"{user}@{self.address(url.hostname, url.port)}").geturl()
        if address := re.fullmatch(r"(.*):(\d+)", value):
            host = container.host if address[1] == "0.0.0.0" else address[1]
            return self.address(host, int(address[2]))
        return value

    def start_postgres(self, host, user, password, database):
        server = self.enter_context(postgres.Server())
        server.sql("postgres", f"CREATE USER {user} PASSWORD '{password}'")
        server.sql("postgres", f"CREATE DATABASE {database} OWNER {user}")
        self.hosts.add(host)
        self._addresses[host, 5432] = f"127.0.0.1:{server.port}"

    def start(self, container):
        config = self.mapped(container, tomllib.loads(container.path("coldshard.toml").read_text()))
        if "--node" in container.args:
            names = x509.load_pem_x509_certificate(
                Path(config["tls"]["certificate"]).read_bytes()
            ).extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            assert any(fnmatch(container.host, name)
                       for name in names.get_values_for_type(x509.DNSName))
        (self._workdir(container) / "coldshard.toml").write_text(to_toml(config))
        self._running[container.host] = self.execute(container, *container.args)

    def execute(self, container, *args):
        process = Process(self._workdir(container), self.mapped(container, list(args)),
                          env=self.mapped(container, container.env))
        self.callback(process.kill)
        return process

    def await_probe(self, container, port, path):
        def passes():
            assert self._running[container.host].running, self._running[container.host].stderr
            return get(self.address(container.host, port), path)[0] == 200
        wait_for(passes, f"{path} of {container.host}")

    def stop(self, container):
        self._running.pop(container.host).stop()

    def _workdir(self, container):
        folder = self.folder / "containers" / container.host
        folder.mkdir(parents=True, exist_ok=True)
        return folder


class Chat(Database):
    """The database of chat.sql."""

    def __init__(self, path):
        super().__init__(path)
        subprocess.run(["sqlite3", path], input=Path(__file__).with_name("chat.sql").read_bytes(),
                       stdout=subprocess.DEVNULL, check=True)
        self._before = self._messages()

    def _messages(self):
        return self.cells("chat_messages", "ORDER BY id")

    def assert_drained(self):
        assert set(self.column("SELECT session_id FROM chat_messages")) == {
            f"s{n}" for n in range(31, 41)}

    def assert_restored(self):
        assert self._messages() == self._before
