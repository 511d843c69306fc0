#!/usr/bin/env python3
"""What the fences cost the application's own batched inserts, as JSON.

Both contenders are the same drained database. One has had coldshard's triggers dropped.
"""

import argparse
import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from chat_db import add_arguments, load_text, write_chat_db

ROUNDS = 200
Message = tuple[str | None, str, str, int, int]


def connect(root: Path) -> sqlite3.Connection:
    db = sqlite3.connect(root, isolation_level=None)
    db.executescript("PRAGMA synchronous=NORMAL; PRAGMA foreign_keys=ON")
    return db


def insert(db: sqlite3.Connection, batch: list[Message]) -> float:
    started = time.perf_counter()
    db.execute("BEGIN IMMEDIATE")
    db.executemany("INSERT INTO chat_messages VALUES (?,?,'assistant',?,NULL,?,?,NULL)", batch)
    db.execute("COMMIT")
    return time.perf_counter() - started


def measure(folder: Path, uuid_keys: bool, batch_rows: int) -> dict[str, float]:
    # Both are fresh copies, on disk, so that neither pays for the other's unwritten pages.
    copies = [shutil.copy(folder / "root.db", folder / name) for name in ("fenced.db", "plain.db")]
    os.sync()
    fenced, plain = map(connect, copies)
    triggers = "SELECT name FROM sqlite_schema WHERE type = 'trigger'"
    for (name,) in plain.execute(triggers).fetchall():
        plain.execute(f'DROP TRIGGER "{name}"')
    live = [row[0] for row in plain.execute("SELECT id FROM chat_sessions WHERE ended_at ISNULL")]
    rng, text = random.Random(1), load_text()
    seconds: dict[sqlite3.Connection, list[float]] = {fenced: [], plain: []}
    for round_number in range(ROUNDS):
        session = rng.choice(live)
        starts = [rng.randrange(len(text) - 300) for _ in range(batch_rows)]
        batch = [
            (str(uuid.uuid4()) if uuid_keys else None, session, text[at : at + 300], 2**41, n)
            for n, at in enumerate(starts, round_number * batch_rows)
        ]
        for db in rng.sample(list(seconds), 2):
            seconds[db].append(insert(db, batch))
    fenced.close()
    plain.close()
    per_row = {db: statistics.mean(times) / batch_rows * 1e6 for db, times in seconds.items()}
    return {
        "plain_us_per_row": round(per_row[plain], 2),
        "fenced_us_per_row": round(per_row[fenced], 2),
        "slower_percent": round(100 * (per_row[fenced] / per_row[plain] - 1), 1),
    }


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--coldshard", type=Path, required=True)
    cli.add_argument("--batch-rows", type=int, default=500)
    add_arguments(cli)
    args = cli.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_chat_db(folder, args.shape, args.messages, args.seed)
        sweep = [args.coldshard.resolve(), "sweep", "--until-drained"]
        subprocess.run(sweep, cwd=folder, check=True, capture_output=True)
        print(json.dumps(measure(folder, args.shape in ("chat", "small"), args.batch_rows)))


if __name__ == "__main__":
    main()
