#!/usr/bin/env python3
"""Time each feature beside plain SQLite, at a tenth of the size and at all of it.

Prints a JSON object for each feature and size. `speed` is coldshard's over SQLite's, so above 1 is
faster. The modules say what each baseline is.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from chat_db import add_arguments, write_chat_db
from feature_calls import time_reads, time_writes
from feature_idle import time_idling, write_many_sessions
from feature_moves import time_moves
from harness import BINARY, QUIET, Comparison, Site

JOBS = {"moves": time_moves, "reads": time_reads, "writes": time_writes, "idle": time_idling}


def run(job: str, size: int, args: argparse.Namespace) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(args.coldshard, Path(scratch, "site"))
        if job == "idle":
            write_many_sessions(site, size)
        else:
            write_chat_db(site.folder, args.shape, size, args.seed)
        site.configure(QUIET)
        yield from JOBS[job](site)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--coldshard", type=Path, default=BINARY)
    cli.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    cli.add_argument("--sessions", type=int, default=1_000_000, help="the size of the idle job")
    add_arguments(cli)
    args = cli.parse_args()
    for job in args.jobs:
        full = args.sessions if job == "idle" else args.messages
        for size in (full // 10, full):
            for each in run(job, size, args):
                speed = round(each.sqlite_ms / each.coldshard_ms, 2)
                print(json.dumps({"size": size} | each._asdict() | {"speed": speed}), flush=True)


if __name__ == "__main__":
    main()
