#!/usr/bin/env python3
"""Time a rebuild and top-20 searches beside one plain FTS5 table with the same text, as JSON.

The chat database is drained onto four shards. The baseline is an external-content table, asked
in this process with `ORDER BY rank LIMIT 20` and a snippet; coldshard is asked over its socket.
"""

import argparse
import json
import sqlite3
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import grpc
from chat_db import add_arguments, write_chat_db
from harness import BINARY, QUIET, Site, api, median_ms, time_ms

SHARDS = "".join(f'\n[[shards]]\nname = "s{n}"\n' for n in range(4))
QUERIES = ["self", "return", "the", "def OR class", '"if not"', "file*", "socket", "deprecated"]
TOP = "SELECT rowid, snippet(plain, 0, '[', ']', '...', 16) FROM plain(?) ORDER BY rank LIMIT 20"
COUNT = "SELECT count(*) FROM plain(?)"
REBUILDS = 5
SEARCHES = 21
ROUNDS = 7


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
    def __init__(self, channel: grpc.Channel) -> None:
        self.messages = api("search_pb2")
        self.stub = api("search_pb2_grpc").SearchServiceStub(channel)

    def search(self, query: str) -> None:
        assert len(self.stub.Search(self.messages.SearchRequest(query=query, page_size=20)).hits)

    def rebuild(self) -> None:
        for reply in self.stub.RebuildIndex(self.messages.RebuildIndexRequest()):
            assert not reply.HasField("result") or reply.result.promoted, reply


def spread_over_shards(site: Site, channel: grpc.Channel) -> None:
    site.run("sweep", "--until-drained")
    sessions = api("sessions_pb2_grpc").SessionServiceStub(channel)
    archived = (s["session"][0] for s in site.json("sessions") if s["tier"] == "archive")
    for n, session in enumerate(archived):
        request = api("sessions_pb2").LocateRequest(key={"values": [{"text": session}]})
        if sessions.Locate(request).shard != f"s{n % 4}":
            site.run("rehome", session, "--to", f"s{n % 4}")


def after_a_write_ms(site: Site, service: Service) -> float:
    """A write makes coldshard check again that the application's index lists every row."""
    with site.connect() as db:
        db.execute("UPDATE chat_sessions SET started_at = started_at + 1 WHERE rowid = 1")
    return time_ms(service.search, QUERIES[-1])


def in_turns(rounds: int, fts5: Callable[[], float], ours: Callable[[], float]) -> dict[str, float]:
    """The two take turns, so that a change in the machine's speed falls on both."""
    times = [(fts5(), ours()) for _ in range(rounds)]
    return {
        "fts5": median(theirs for theirs, _ in times),
        "coldshard": median(own for _, own in times),
        "ratio": round(median(own / theirs for theirs, own in times), 2),
    }


def compare(plain: sqlite3.Connection, service: Service, query: str) -> dict[str, float]:
    def top() -> None:
        plain.execute(TOP, (query,)).fetchall()

    return {
        "fts5_first": time_ms(top),
        "coldshard_first": time_ms(service.search, query),
        "matches": plain.execute(COUNT, (query,)).fetchone()[0],
    } | in_turns(ROUNDS, lambda: median_ms(SEARCHES, top),
                 lambda: median_ms(SEARCHES, service.search, query))


def measure(site: Site) -> dict[str, Any]:
    finished = "session_id IN (SELECT id FROM root.chat_sessions WHERE status = 'stopped')"
    archived = plain_table(site.folder, "archived.db", finished)
    everything = plain_table(site.folder, "everything.db", "1")
    rebuild(everything)
    site.configure(QUIET + SHARDS)
    with site.serving() as channel:
        service = Service(channel)
        spread_over_shards(site, channel)
        rebuilds = in_turns(REBUILDS, lambda: time_ms(rebuild, archived),
                            lambda: time_ms(service.rebuild))
        compare(everything, service, "import")  # Opens each connection.
        searches = {query: compare(everything, service, query) for query in QUERIES}
        written = median(after_a_write_ms(site, service) for _ in range(SEARCHES))
    return {"rebuild_ms": rebuilds, "search_ms": searches, "after_a_write_ms": written}


if __name__ == "__main__":
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--coldshard", type=Path, default=BINARY)
    add_arguments(cli)
    arguments = cli.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_chat_db(Path(scratch), arguments.shape, arguments.messages, arguments.seed)
        print(json.dumps(measure(Site(arguments.coldshard, Path(scratch))), indent=2))
