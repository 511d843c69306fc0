#!/usr/bin/env python3
"""Measure the change feed beside plain SQL, at a tenth of the size and at all of it, as JSON.

A drain streams pages over a Unix socket and parses each into protobuf messages. Its baseline
fetches `SELECT *` from the same tables into tuples, in this process. What can be repeated is the
best of three runs.
"""

import argparse
import importlib
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import grpc
from chat_db import add_arguments, write_chat_db

REPOSITORY = Path(__file__).resolve().parents[2]
TABLES = ["chat_sessions", "chat_messages", "chat_messages_grouped"]
QUIET = '[sweep]\nautomatic = false\n[service]\nmetrics_listen = ""\nlog_level = "error"\n'
PAGE_CHANGES = 10_000
RUNS = 3
INSERTED_ROWS = 10_000
BATCH_ROWS = 500


def rate(work: Callable[[], int]) -> int:
    """Rows a second, where `work` returns its rows."""
    start = time.perf_counter()
    return round(work() / (time.perf_counter() - start))


def best_rate(work: Callable[[], int]) -> int:
    return max(rate(work) for _ in range(RUNS))


class Site:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary = binary
        self.folder = folder

    def copy(self, name: str) -> "Site":
        return Site(self.binary, shutil.copytree(self.folder, self.folder.with_name(name)))

    def configure(self, text: str) -> None:
        with (self.folder / "coldshard.toml").open("a") as config:
            config.write(text)

    def run(self, *words: str) -> None:
        subprocess.run([self.binary, *words], cwd=self.folder, check=True, capture_output=True)

    def connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.folder / "root.db", isolation_level=None))

    def install_fences(self) -> None:
        with self.connect() as db:
            (smallest,) = db.execute(
                "SELECT id FROM chat_sessions WHERE status = 'stopped' ORDER BY message_count"
            ).fetchone()
        self.run("archive", smallest)
        self.run("restore", smallest)

    def select_all(self) -> int:
        with self.connect() as db:
            cursors = [db.execute(f"SELECT * FROM {table}") for table in TABLES]
            return sum(len(rows) for c in cursors for rows in iter(lambda: c.fetchmany(1000), []))

    def insert_rate(self) -> int:
        """The application: copies of its latest messages, in batched transactions."""
        with self.connect() as db:
            db.execute("PRAGMA synchronous = NORMAL")
            rows = [
                (str(uuid.uuid4()) if isinstance(key, str) else None, *rest)
                for key, *rest in db.execute(
                    "SELECT * FROM chat_messages ORDER BY rowid DESC LIMIT ?", (INSERTED_ROWS,)
                )
            ]

            def insert() -> int:
                for first in range(0, len(rows), BATCH_ROWS):
                    db.execute("BEGIN")
                    db.executemany(
                        "INSERT INTO chat_messages VALUES (?,?,?,?,?,?,?,?)",
                        rows[first:first + BATCH_ROWS],
                    )
                    db.execute("COMMIT")
                return len(rows)

            return rate(insert)

    @contextmanager
    def serving(self) -> Iterator[grpc.Channel]:
        address = f"unix:{self.folder}/data/coldshard.sock"
        options = [("grpc.initial_reconnect_backoff_ms", 100)]
        with subprocess.Popen([self.binary, "serve"], cwd=self.folder) as server:
            try:
                with grpc.insecure_channel(address, options) as channel:
                    grpc.channel_ready_future(channel).result(60)
                    yield channel
            finally:
                server.terminate()


class Consumer:
    def __init__(self, channel: grpc.Channel) -> None:
        self.messages = importlib.import_module("coldshard.v1.feed_pb2")
        self.stream = channel.unary_stream("/coldshard.v1.FeedService/StreamFeed")
        self.cursor = ""

    def pages(self, cursor: str) -> Iterator[bytes]:
        query = {"page_size": PAGE_CHANGES, "cursor": cursor}
        yield from self.stream(self.messages.StreamFeedRequest(query=query).SerializeToString())

    def receive(self, rows: int) -> int:
        """A drain that parses nothing, which leaves the cost of the service and the transport."""
        return rows if sum(map(len, self.pages(""))) else 0

    def drain(self, resume: bool = False) -> int:
        changes = 0
        for data in self.pages(self.cursor if resume else ""):
            reply = self.messages.StreamFeedResponse.FromString(data)
            changes += len(reply.page.changes)
            self.cursor = reply.page.cursor
        return changes


def measure(untouched: Site) -> dict[str, int | float]:
    untouched.configure(QUIET)
    off, on = untouched.copy("off"), untouched.copy("on")
    off.install_fences()
    on.configure("[projects.feed]\nenabled = true\n")
    rows = on.select_all()
    figures: dict[str, int | float] = {"rows": rows, "select_per_s": best_rate(on.select_all)}
    with on.serving() as channel:
        consumer = Consumer(channel)
        figures["stamp_and_drain_per_s"] = rate(consumer.drain)
        figures["drain_per_s"] = best_rate(consumer.drain)
        figures["drain_unparsed_per_s"] = best_rate(lambda: consumer.receive(rows))
        if consumer.drain() != rows:
            sys.exit("the feed did not give every row once")
        # In turns, so that a slow moment of the machine does not fall on one of them.
        sites = {"untouched": untouched, "feed_off": off, "feed_on": on}
        turns = [{name: site.insert_rate() for name, site in sites.items()} for _ in range(RUNS)]
        figures |= {f"insert_{name}_per_s": max(turn[name] for turn in turns) for name in sites}
        figures["compact_and_drain_per_s"] = rate(lambda: consumer.drain(resume=True))
        on.run("sweep", "--until-drained")
        figures["drain_archived_per_s"] = best_rate(consumer.drain)
    figures["drain_over_select"] = round(figures["drain_per_s"] / figures["select_per_s"], 2)
    figures["insert_slowdown"] = round(
        figures["insert_feed_off_per_s"] / figures["insert_feed_on_per_s"] - 1, 2
    )
    return figures


def generate_stubs(folder: str) -> None:
    protos = REPOSITORY / "proto"
    plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
    subprocess.run(
        ["protoc", f"-I{protos}", f"--python_out={folder}", f"--grpc_out={folder}", plugin,
         *protos.glob("coldshard/v1/*.proto")],
        check=True,
    )
    sys.path.insert(0, folder)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--coldshard", type=Path, default=REPOSITORY / "build/release/coldshard")
    add_arguments(cli)
    args = cli.parse_args()
    with tempfile.TemporaryDirectory() as stubs:
        generate_stubs(stubs)
        for messages in (args.messages // 10, args.messages):
            with tempfile.TemporaryDirectory() as scratch:
                site = Site(args.coldshard.resolve(), Path(scratch, "untouched"))
                write_chat_db(site.folder, args.shape, messages, args.seed)
                print(json.dumps({"shape": args.shape} | measure(site)), flush=True)


if __name__ == "__main__":
    main()
