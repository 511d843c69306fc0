#!/usr/bin/env python3
"""What a 100-row page of one very large session costs from each tier, over gRPC, as JSON.

Needs Debian's python3-grpcio and protoc. Replies are not parsed while they are timed, since
Python's cost for that would hide the difference.
"""

import argparse
import importlib
import json
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import grpc
from chat_db import write_chat_db

PROTO = Path(__file__).resolve().parents[2] / "proto"
PAGES = 200
# Further apart than a chunk, and more of them than the service caches.
FAR_APART_ROWS = 2500


class Pages:
    def __init__(self, folder: Path, session: str) -> None:
        files = [f"coldshard/v1/{name}.proto" for name in ("common", "sessions")]
        subprocess.run(["protoc", "-I", PROTO, "--python_out", folder, *files], check=True)
        sys.path.append(str(folder))
        self.messages = importlib.import_module("coldshard.v1.sessions_pb2")
        self.session = session
        self.channel = grpc.insecure_channel(f"unix:{folder}/data/coldshard.sock")
        self.call = self.channel.unary_unary("/coldshard.v1.SessionService/ReadRows")

    def read(self, token: str, from_end: bool, rows: int = 100) -> tuple[float, str]:
        """Returns the milliseconds taken, and the next page's token."""
        request = self.messages.ReadRowsRequest(
            key={"values": [{"text": self.session}]}, table="chat_messages",
            newest_first=from_end, page_size=rows, page_token=token,
        ).SerializeToString()
        started = time.perf_counter()
        reply = self.call(request, wait_for_ready=True)
        elapsed = time.perf_counter() - started
        return elapsed * 1000, self.messages.ReadRowsResponse.FromString(reply).next_page_token

    def walk(self, from_end: bool, rows: int) -> tuple[list[float], list[str]]:
        times: list[float] = []
        tokens = [""]
        while len(times) < PAGES and (tokens[-1] or not times):
            elapsed, token = self.read(tokens[-1], from_end, rows)
            times.append(elapsed)
            tokens.append(token)
        return times, tokens[:-1]

    def measure(self) -> dict[str, float]:
        self.read("", False)
        figures = {}
        for place, from_end in (("start", False), ("end", True)):
            figures[f"{place}_paging_ms"] = statistics.mean(self.walk(from_end, 100)[0])
            again = [self.read("", from_end)[0] for _ in range(PAGES)]
            figures[f"{place}_same_page_ms"] = statistics.median(again)
            tokens = self.walk(from_end, FAR_APART_ROWS)[1]
            cold = [self.read(token, from_end)[0] for token in tokens]
            figures[f"{place}_uncached_ms"] = statistics.median(cold)
        return figures


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--coldshard", type=Path, required=True)
    cli.add_argument("--messages", type=int, default=1_000_000)
    args = cli.parse_args()
    coldshard = args.coldshard.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_chat_db(folder, "giant", args.messages, seed=1)
        (session,) = sqlite3.connect(folder / "root.db").execute(
            "SELECT id FROM chat_sessions").fetchone()
        env = {"COLDSHARD_SWEEP_AUTOMATIC": "false", "COLDSHARD_SERVICE_METRICS_LISTEN": ""}
        server = subprocess.Popen([coldshard, "serve"], cwd=folder, env=env,
                                  stderr=subprocess.DEVNULL)
        try:
            pages = Pages(folder, session)
            root = pages.measure()
            subprocess.run([coldshard, "archive", session], cwd=folder, check=True,
                           capture_output=True)
            archive = pages.measure()
        finally:
            server.terminate()
            server.wait()
    report: dict[str, Any] = {
        name: {"root": round(root[name], 2), "archive": round(archive[name], 2),
               "ratio": round(archive[name] / root[name], 2)}
        for name in root
    }
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main()
