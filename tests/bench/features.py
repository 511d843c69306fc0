#!/usr/bin/env python3
"""Time each feature beside plain SQLite, at a tenth of the size and at all of it.

Prints a JSON object for each feature and size. `speed` is coldshard's over SQLite's, so above 1 is
faster. The modules say what each baseline is. Needs the sqlite3 shell, and the build's tests.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from chat_db import add_arguments, write_chat_db
from feature_calls import time_commands, time_reads, time_writes
from feature_idle import time_idling, write_many_sessions
from feature_moves import time_moves
from feature_shapes import copy_database, time_round_trip, write_blobs, write_wide_rows
from harness import BINARY, QUIET, Comparison, Site

USUAL_JOBS = ["moves", "reads", "commands", "writes", "idle", "wide", "blobs"]


class Job(NamedTuple):
    write: Callable[[Site, int], None]
    measure: Callable[[Site], Iterator[Comparison]]
    sizes: list[int]


def define_jobs(args: argparse.Namespace) -> dict[str, Job]:
    def write_chat(site: Site, messages: int) -> None:
        write_chat_db(site.folder, args.shape, messages, args.seed)

    sizes = [args.messages // 10, args.messages]
    return {
        "moves": Job(write_chat, time_moves, sizes),
        "reads": Job(write_chat, time_reads, sizes),
        "commands": Job(write_chat, time_commands, sizes),
        "writes": Job(write_chat, time_writes, sizes),
        "idle": Job(write_many_sessions, time_idling, [args.sessions // 10, args.sessions]),
        "wide": Job(write_wide_rows, time_round_trip, sizes),
        "blobs": Job(write_blobs, time_round_trip, sizes),
        "own": Job(lambda site, _: copy_database(site, args.own), time_round_trip, [0]),
    }


def run(binary: Path, job: Job, size: int) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(binary, Path(scratch, "site"))
        job.write(site, size)
        site.configure(QUIET)
        yield from job.measure(site)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--coldshard", type=Path, default=BINARY)
    cli.add_argument("--jobs", nargs="*", choices=USUAL_JOBS, default=USUAL_JOBS)
    cli.add_argument("--sessions", type=int, default=1_000_000, help="the size of the idle job")
    cli.add_argument("--own", type=Path, metavar="FOLDER",
                     help="also a round trip of a copy of its root.db, by its coldshard.toml")
    add_arguments(cli)
    args = cli.parse_args()
    jobs = define_jobs(args)
    for name in args.jobs + (["own"] if args.own else []):
        for size in jobs[name].sizes:
            for each in run(args.coldshard, jobs[name], size):
                speed = round(each.sqlite_ms / each.coldshard_ms, 2)
                line = {"job": name, "size": size} | each._asdict() | {"speed": speed}
                print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
