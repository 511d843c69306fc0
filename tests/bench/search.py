#!/usr/bin/env python3
"""Time a rebuild and top-20 searches beside one plain FTS5 table with the same text, as JSON.

The chat database is drained onto four shards. The baseline is an external-content table, asked
in this process with `ORDER BY rank LIMIT 20` and a snippet; coldshard is asked over its socket.
Needs protoc, grpc_python_plugin and Python's grpc.
"""

import argparse
import importlib
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from chat_db import add_arguments, write_chat_db

PROTOS = Path(__file__).resolve().parents[2] / "proto"
SHARDS = "".join(f'\n[[shards]]\nname = "s{n}"\n' for n in range(4))
SETTINGS = '\n[service]\nmetrics_listen = ""\n\n[sweep]\nautomatic = false\n'
QUERIES = ["self", "return", "the", "def OR class", '"if not"', "file*", "socket", "deprecated"]
TOP = "SELECT rowid, snippet(plain, 0, '[', ']', '...', 16) FROM plain(?) ORDER BY rank LIMIT 20"
COUNT = "SELECT count(*) FROM plain(?)"
RUNS = 5


def time_ms(work: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    work(*args)
    return round((time.perf_counter() - start) * 1000, 2)


def median_ms(work: Callable[..., object], *args: object) -> float:
    return statistics.median(time_ms(work, *args) for _ in range(RUNS))


def plain_table(folder: Path, name: str, rows: str) -> sqlite3.Connection:
    db = sqlite3.connect(folder / name, isolation_level=None)
    db.execute("ATTACH ? AS root", (str(folder / "root.db"),))
    db.executescript(f"""
        PRAGMA main.journal_mode = WAL;
        CREATE TABLE main.text AS SELECT content FROM root.chat_messages_grouped WHERE {rows};
        DETACH root;
        CREATE VIRTUAL TABLE plain USING fts5(content, content = text)""")
    return db


def rebuild(db: sqlite3.Connection) -> None:
    db.execute("INSERT INTO plain(plain) VALUES ('rebuild')")


class Service:
    """A client of `coldshard serve`, generated from the protos."""

    def __init__(self, folder: Path) -> None:
        plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
        outputs = [f"--python_out={folder}", f"--grpc_out={folder}"]
        protos = map(str, PROTOS.glob("coldshard/v1/*.proto"))
        subprocess.run(["protoc", f"-I{PROTOS}", plugin, *outputs, *protos], check=True)
        sys.path.insert(0, str(folder))
        grpc = importlib.import_module("grpc")
        channel = grpc.insecure_channel(f"unix:{folder}/data/coldshard.sock")
        grpc.channel_ready_future(channel).result(timeout=60)
        self.messages = importlib.import_module("coldshard.v1.search_pb2")
        self.stub = importlib.import_module("coldshard.v1.search_pb2_grpc").SearchServiceStub(
            channel
        )

    def search(self, query: str) -> None:
        assert len(self.stub.Search(self.messages.SearchRequest(query=query, page_size=20)).hits)

    def rebuild(self) -> None:
        for reply in self.stub.RebuildIndex(self.messages.RebuildIndexRequest()):
            assert not reply.HasField("result") or reply.result.promoted, reply


def spread_over_shards(binary: Path, folder: Path) -> None:
    def run(*args: str) -> str:
        return subprocess.check_output([binary, *args], cwd=folder, text=True)

    run("sweep", "--until-drained")
    sessions = map(json.loads, run("sessions", "--json").splitlines())
    for n, session in enumerate(s["session"][0] for s in sessions if s["tier"] == "archive"):
        if json.loads(run("locate", session, "--json"))["shard"] != f"s{n % 4}":
            run("rehome", session, "--to", f"s{n % 4}")


def measure(binary: Path, folder: Path) -> dict[str, Any]:
    finished = "session_id IN (SELECT id FROM root.chat_sessions WHERE status = 'stopped')"
    archived = plain_table(folder, "archived.db", finished)
    everything = plain_table(folder, "everything.db", "1")
    rebuild(everything)
    with (folder / "coldshard.toml").open("a") as config:
        config.write(SETTINGS + SHARDS)
    server = subprocess.Popen([binary, "serve"], cwd=folder, stderr=subprocess.DEVNULL)
    try:
        service = Service(folder)
        spread_over_shards(binary, folder)
        rebuilds = {"fts5": median_ms(rebuild, archived), "coldshard": median_ms(service.rebuild)}
        service.search("import")  # Opens each connection.
        searches = {
            query: {
                "matches": everything.execute(COUNT, (query,)).fetchone()[0],
                "fts5": median_ms(lambda q: everything.execute(TOP, (q,)).fetchall(), query),
                "coldshard_first": time_ms(service.search, query),
                "coldshard_again": median_ms(service.search, query),
            }
            for query in QUERIES
        }
    finally:
        server.terminate()
        server.wait()
    return {"rebuild_ms": rebuilds, "search_ms": searches}


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("binary", type=Path)
    add_arguments(cli)
    arguments = cli.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_chat_db(Path(scratch), arguments.shape, arguments.messages, arguments.seed)
        print(json.dumps(measure(arguments.binary.resolve(), Path(scratch)), indent=2))
