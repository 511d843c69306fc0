"""What the benchmarks share: a folder that coldshard runs in, its API, and a stopwatch.

Needs protoc, grpc_python_plugin and Python's grpc.
"""

import importlib
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import grpc

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = REPOSITORY / "build/release/coldshard"
# Nothing runs in the background, so what is timed is all that happens.
QUIET = '\n[sweep]\nautomatic = false\n[service]\nmetrics_listen = ""\nlog_level = "error"\n'


class Comparison(NamedTuple):
    feature: str
    coldshard_ms: float
    sqlite_ms: float


def time_ms(work: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    work(*args)
    return round((time.perf_counter() - start) * 1000, 3)


def median_ms(runs: int, work: Callable[..., object], *args: object) -> float:
    return statistics.median(time_ms(work, *args) for _ in range(runs))


@cache
def generated() -> "tempfile.TemporaryDirectory[str]":
    folder = tempfile.TemporaryDirectory()
    protos = REPOSITORY / "proto"
    plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
    outputs = [f"--python_out={folder.name}", f"--grpc_out={folder.name}"]
    files = protos.glob("coldshard/v1/*.proto")
    subprocess.run(["protoc", f"-I{protos}", plugin, *outputs, *files], check=True)
    sys.path.insert(0, folder.name)
    return folder


def api(module: str) -> Any:
    """A module generated from the protos, such as `feed_pb2` or `feed_pb2_grpc`."""
    generated()
    return importlib.import_module(f"coldshard.v1.{module}")


class Site:
    """A folder with a coldshard.toml and a root.db."""

    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = binary.resolve()
        self.folder = folder
        self.address = f"unix:{folder}/data/coldshard.sock"

    def copy(self, name: str) -> "Site":
        return Site(self.binary, shutil.copytree(self.folder, self.folder.with_name(name)))

    def configure(self, text: str) -> None:
        with (self.folder / "coldshard.toml").open("a") as config:
            config.write(text)

    def run(self, *words: str) -> str:
        done = subprocess.run((self.binary, *words), cwd=self.folder, text=True,
                              capture_output=True)
        if done.returncode != 0:
            sys.exit(f"coldshard {' '.join(words)}: {done.stderr}")
        return done.stdout

    def json(self, *words: str) -> list[Any]:
        return [json.loads(line) for line in self.run(*words, "--json").splitlines()]

    def connect(self, file: str = "root.db") -> "closing[sqlite3.Connection]":
        return closing(sqlite3.connect(self.folder / file, isolation_level=None))

    @contextmanager
    def serving(self) -> Iterator[grpc.Channel]:
        options = [("grpc.initial_reconnect_backoff_ms", 100)]
        with subprocess.Popen([self.binary, "serve"], cwd=self.folder) as server:
            try:
                with grpc.insecure_channel(self.address, options) as channel:
                    grpc.channel_ready_future(channel).result(60)
                    yield channel
            finally:
                server.terminate()
