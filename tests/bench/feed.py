#!/usr/bin/env python3
"""Measure the change feed beside plain SQL, at a tenth of the size and at all of it, as JSON.

A drain streams pages over a Unix socket and parses each into protobuf messages, by column unless
it says by row. Its baseline fetches `SELECT *` from the same tables into tuples, in this process.
The two take turns, and each figure is the median of seven. Inserts are the best of three.
Inserts go to a root with no coldshard, one that never had a feed, one whose
feed has been turned off again, and one with it on.
"""

import argparse
import json
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import grpc
from chat_db import add_arguments, write_chat_db
from harness import BINARY, QUIET, Site, api

TABLES = ["chat_sessions", "chat_messages", "chat_messages_grouped"]
FEED = "[projects.feed]\nenabled = true\n"
PAGE_CHANGES = 10_000
RUNS = 3
DRAINS = 7
INSERTED_ROWS = 10_000
BATCH_ROWS = 500


def rate(work: Callable[[], int]) -> int:
    """Rows a second, where `work` returns its rows."""
    start = time.perf_counter()
    return round(work() / (time.perf_counter() - start))


def install_fences(site: Site) -> None:
    with site.connect() as db:
        (smallest,) = db.execute(
            "SELECT id FROM chat_sessions WHERE status = 'stopped' ORDER BY message_count"
        ).fetchone()
    site.run("archive", smallest)
    site.run("restore", smallest)


def count_feed_objects(site: Site) -> int:
    with site.connect() as db:
        query = "SELECT 1 FROM sqlite_schema WHERE instr(sql, 'coldshard_feed')"
        return len(db.execute(query).fetchall())


def select_all(site: Site) -> int:
    with site.connect() as db:
        cursors = [db.execute(f"SELECT * FROM {table}") for table in TABLES]
        return sum(len(rows) for c in cursors for rows in iter(lambda: c.fetchmany(1000), []))


def insert_rate(site: Site) -> int:
    """The application: copies of its latest messages, in batched transactions."""
    with site.connect() as db:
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
                    rows[first : first + BATCH_ROWS],
                )
                db.execute("COMMIT")
            return len(rows)

        return rate(insert)


class Consumer:
    def __init__(self, channel: grpc.Channel, by_column: bool) -> None:
        self.by_column = by_column
        self.messages = api("feed_pb2")
        self.stream = channel.unary_stream("/coldshard.v1.FeedService/StreamFeed")
        self.cursor = ""

    def pages(self, cursor: str) -> Iterator[bytes]:
        query = {"page_size": PAGE_CHANGES, "cursor": cursor, "by_column": self.by_column}
        yield from self.stream(self.messages.StreamFeedRequest(query=query).SerializeToString())

    def drain(self, resume: bool = False) -> int:
        changes = 0
        for data in self.pages(self.cursor if resume else ""):
            reply = self.messages.StreamFeedResponse.FromString(data)
            changes += len(reply.page.changes) + sum(len(u.revisions) for u in reply.page.upserts)
            self.cursor = reply.page.cursor
        return changes


def time_drain(name: str, consumer: Consumer, baseline: Site) -> dict[str, int | float]:
    turns = [(rate(lambda: select_all(baseline)), rate(consumer.drain)) for _ in range(DRAINS)]
    return {
        f"{name}_per_s": median(drain for _, drain in turns),
        f"{name}_select_per_s": median(select for select, _ in turns),
        f"{name}_over_select": round(median(drain / select for select, drain in turns), 2),
    }


def turn_feed_on_and_off(site: Site) -> None:
    config = site.folder / "coldshard.toml"
    without = config.read_text()
    site.configure(FEED)
    site.run("feed", "--table", "chat_sessions")
    config.write_text(without)
    install_fences(site)
    if count_feed_objects(site) > 0:
        sys.exit("a feed that is off has left something in the root")


def measure(untouched: Site) -> dict[str, int | float]:
    untouched.configure(QUIET)
    never, off, on = (untouched.copy(name) for name in ("never", "off", "on"))
    install_fences(never)
    turn_feed_on_and_off(off)
    on.configure(FEED)
    rows = select_all(on)
    figures: dict[str, int | float] = {"rows": rows}
    with on.serving() as channel:
        consumer, by_row = Consumer(channel, by_column=True), Consumer(channel, by_column=False)
        figures["stamp_and_drain_per_s"] = rate(consumer.drain)
        figures |= time_drain("drain", consumer, untouched)
        figures |= time_drain("drain_by_row", by_row, untouched)
        if consumer.drain() != rows:
            sys.exit("the feed did not give every row once")
        # In turns, so that a slow moment of the machine does not fall on one of them.
        sites = {"untouched": untouched, "feed_never": never, "feed_off": off, "feed_on": on}
        turns = [{name: insert_rate(site) for name, site in sites.items()} for _ in range(RUNS)]
        figures |= {f"insert_{name}_per_s": max(turn[name] for turn in turns) for name in sites}
        figures["compact_and_drain_per_s"] = rate(lambda: consumer.drain(resume=True))
        on.run("sweep", "--until-drained")
        figures |= time_drain("drain_archived", consumer, untouched)
        figures |= time_drain("drain_archived_by_row", by_row, untouched)
    for feed in ("feed_off", "feed_on"):
        ratio = figures["insert_feed_never_per_s"] / figures[f"insert_{feed}_per_s"]
        figures[f"{feed}_insert_slowdown"] = round(ratio - 1, 2)
    return figures


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--coldshard", type=Path, default=BINARY)
    add_arguments(cli)
    args = cli.parse_args()
    for messages in (args.messages // 10, args.messages):
        with tempfile.TemporaryDirectory() as scratch:
            site = Site(args.coldshard, Path(scratch, "untouched"))
            write_chat_db(site.folder, args.shape, messages, args.seed)
            print(json.dumps({"shape": args.shape} | measure(site)), flush=True)


if __name__ == "__main__":
    main()
