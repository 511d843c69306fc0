#!/usr/bin/env python3
"""What Locate costs over gRPC as the location table grows, on each kind of journal, as JSON.

The root's anchors and the journal's locations are written with bulk SQL, and then read from the
page cache. Each size has a server of its own, and they take turns, so that all see the same noise.
Keys are drawn evenly, and every answer is checked. Exits 1 if the largest costs twice the smallest.

Needs Debian's python3-grpcio and protoc; and, for PostgreSQL, postgresql and python3-psycopg2.
"""

import argparse
import importlib
import json
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import grpc

REPOSITORY = Path(__file__).resolve().parents[2]
sys.path.append(str(REPOSITORY / "tests/e2e"))
from support.postgres import Journal, Server  # noqa: E402

WARM_UP, CALLS = 200, 3000
FIRST_KEY = 10**11  # So that every key has twelve digits: in a tuple, the bytes 3 and 12 first.
CONFIG = """
service.metrics_listen = ""
sweep.automatic = false
gc.automatic = false
scrub.automatic = false
journal.url = "{url}"
[[projects]]
name = "bench"
root = "root.db"
sessions = {{ table = "sessions", key = ["id"], finished_at_ms = "ended_at" }}
tables = [{{ name = "messages", session_key = ["session_id"] }}]
"""


def run_sqlite(file: Path, script: str) -> None:
    with closing(sqlite3.connect(file, isolation_level=None)) as db:
        db.executescript(f"""PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
                             {script}; PRAGMA journal_mode = WAL""")


def fill(binary: Path, folder: Path, size: int, journal: Journal | None) -> None:
    folder.mkdir()
    (folder / "coldshard.toml").write_text(CONFIG.format(url=journal.url if journal else ""))
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {size})"
    run_sqlite(folder / "root.db", f"""
        CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at INTEGER);
        CREATE TABLE messages(session_id TEXT, body TEXT);
        CREATE INDEX messages_by_session ON messages(session_id);
        {numbers} INSERT INTO sessions SELECT {FIRST_KEY} + i, 1 FROM n""")
    subprocess.run([binary, "freeze"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    insert = "INSERT INTO locations SELECT 'bench', {}, 'shard-1', i, i, {}, 10, 1000, 100, 1 FROM "
    if journal:
        journal.sql(insert.format(rf"'\x030c'::bytea || ({FIRST_KEY} + i)::text::bytea",
                                  "sha256('')") + f"generate_series(1, {size}) AS i")
    else:
        key = f"CAST(char(3, 12) || ({FIRST_KEY} + i) AS BLOB)"
        run_sqlite(folder / "data/journal.db",
                   f"{numbers} {insert.format(key, 'zeroblob(32)')} n")


class Site:
    def __init__(self, stack: ExitStack, binary: Path, folder: Path, size: int) -> None:
        server = stack.enter_context(
            subprocess.Popen([binary, "serve"], cwd=folder, stderr=subprocess.DEVNULL))
        stack.callback(server.terminate)
        channel = stack.enter_context(grpc.insecure_channel(f"unix:{folder}/data/coldshard.sock"))
        self.call = channel.unary_unary("/coldshard.v1.SessionService/Locate")
        self.size = size
        self.microseconds: list[float] = []

    def locate(self, messages: Any, number: int) -> None:
        request = messages.LocateRequest(
            key={"values": [{"text": str(FIRST_KEY + number)}]}).SerializeToString()
        started = time.perf_counter()
        reply = self.call(request, timeout=60, wait_for_ready=True)
        self.microseconds.append((time.perf_counter() - started) * 1e6)
        if messages.LocateResponse.FromString(reply).generation != number:
            sys.exit(f"session {number} was not found where it is")


def compare(binary: Path, messages: Any, kind: str, sizes: list[int]) -> dict[str, Any]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(Server()) if kind == "postgres" else None
        for size in sizes:
            journal = postgres.create_database() if postgres else None
            fill(binary, scratch / str(size), size, journal)
        sites = [Site(stack, binary, scratch / str(size), size) for size in sorted(sizes)]
        rng = random.Random(1)
        for _ in range(WARM_UP + CALLS):
            for site in sites:
                site.locate(messages, rng.randint(1, site.size))
    cuts = [statistics.quantiles(site.microseconds[WARM_UP:], n=100) for site in sites]
    return {
        "journal": kind,
        "sizes": [{"locations": site.size, "median_us": round(cut[49]), "p99_us": round(cut[98])}
                  for site, cut in zip(sites, cuts)],
        "ratio": round(cuts[-1][49] / cuts[0][49], 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/release/coldshard"))
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 10_000_000])
    kinds = ["embedded", "postgres"]
    parser.add_argument("--journals", nargs="+", choices=kinds, default=kinds)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as stubs:
        subprocess.run(["protoc", "-I", REPOSITORY / "proto", "--python_out", stubs,
                        "coldshard/v1/common.proto", "coldshard/v1/sessions.proto"], check=True)
        sys.path.append(stubs)
        messages = importlib.import_module("coldshard.v1.sessions_pb2")
    ratios = []
    for kind in args.journals:
        result = compare(args.binary.resolve(), messages, kind, args.sizes)
        print(json.dumps(result), flush=True)
        ratios.append(result["ratio"])
    sys.exit(max(ratios) > 2)


if __name__ == "__main__":
    main()
