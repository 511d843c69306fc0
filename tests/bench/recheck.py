#!/usr/bin/env python3
"""One cycle of the recheck over parked sessions, beside SQL that stamps every row it checks.

Both start from the same files and use the same batch size. A reader pins each write-ahead log, so
that its size is all that was written. A run counts only if it queued exactly the orphans.
"""

import argparse
import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

BATCH = 4096
CONFIG = f"""
[gc]
recheck_interval = "0s"
batch_sessions = {BATCH}
[sweep]
group_sessions = 2000
[[projects]]
name = "bench"
root = "root.db"
sessions = {{ table = "sessions", key = ["id"], finished_at_ms = "ended_at" }}
tables = [{{ name = "messages", session_key = ["session_id"] }}]
"""


def connect(path: Path) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(path, isolation_level=None))


def run(binary: Path, folder: Path, *args: str) -> None:
    subprocess.run([binary, *args], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def park(binary: Path, folder: Path, sessions: int) -> list[int]:
    """Archives them, deletes every hundredth anchor unseen, and returns those generations."""
    folder.mkdir()
    (folder / "coldshard.toml").write_text(CONFIG)
    with connect(folder / "root.db") as db:
        db.executescript(f"""
            PRAGMA journal_mode = WAL;
            CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at INTEGER);
            CREATE TABLE messages(session_id TEXT REFERENCES sessions ON DELETE CASCADE, body TEXT);
            CREATE INDEX messages_by_session ON messages(session_id);
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {sessions})
            INSERT INTO sessions SELECT hex(randomblob(16)), i FROM n;
            INSERT INTO messages SELECT id, 'hello' FROM sessions;""")
    run(binary, folder, "sweep", "--until-drained")
    with connect(folder / "root.db") as db:
        db.executescript("""DROP TRIGGER coldshard_delete_sessions;
                            DELETE FROM sessions WHERE ended_at % 100 = 0;""")
        orphans = [row[0] for row in db.execute(
            """SELECT generation FROM coldshard_sessions
               WHERE k1 NOT IN (SELECT id FROM sessions) ORDER BY 1""")]
    run(binary, folder, "sweep")  # Puts the trigger back.
    return orphans


def measure(folder: Path, work: Callable[[], object]) -> dict[str, float]:
    files = list(folder.rglob("*.db"))
    with ExitStack() as pins:
        for file in files:
            pin = pins.enter_context(connect(file))
            pin.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            pin.execute("BEGIN")
            pin.execute("SELECT 1 FROM sqlite_schema").fetchall()
        started = time.monotonic()
        work()
        seconds = time.monotonic() - started
        logs = {file.name: Path(f"{file}-wal").stat().st_size for file in files}
    return {"seconds": seconds, "wal_bytes": sum(logs.values()), "root_wal_bytes": logs["root.db"]}


def stamp_every_row(root: Path) -> None:
    with connect(root) as db:
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA wal_autocheckpoint = 0")
        after = 0
        while stamped := db.execute(
            """UPDATE coldshard_sessions SET checked_at = unixepoch(),
                 orphan = NOT EXISTS (SELECT 1 FROM sessions WHERE id = k1)
               WHERE generation IN (SELECT generation FROM coldshard_sessions
                                    WHERE generation > ? ORDER BY 1 LIMIT ?)
               RETURNING generation""", (after, BATCH)).fetchall():
            after = max(stamped)[0]


def compare(binary: Path, folder: Path, sessions: int) -> dict[str, object]:
    orphans = park(binary, folder, sessions)
    twin = shutil.copytree(folder, folder.with_suffix(".baseline"))
    with connect(twin / "root.db") as db:
        # At their final width, so that a stamp splits no page.
        db.executescript("""ALTER TABLE coldshard_sessions ADD checked_at;
                            ALTER TABLE coldshard_sessions ADD orphan;
                            UPDATE coldshard_sessions SET checked_at = 1000000000, orphan = 0;
                            VACUUM;""")
    baseline = measure(twin, lambda: stamp_every_row(twin / "root.db"))
    idle = measure(folder, lambda: run(binary, folder, "gc", "--dry-run"))
    ours = measure(folder, lambda: run(binary, folder, "gc"))
    with connect(folder / "data" / "journal.db") as db:
        queued = [row[0] for row in db.execute("SELECT generation FROM orphans ORDER BY 1")]
    if queued != orphans or ours["root_wal_bytes"] > 0:
        sys.exit("the cycle did not queue exactly the orphans, or it wrote to the root")
    return {
        "sessions": sessions,
        "orphans": len(orphans),
        "coldshard": ours,
        "ms_per_batch": (ours["seconds"] - idle["seconds"]) * 1000 * BATCH / sessions,
        "baseline": baseline,
        "wal_ratio": baseline["wal_bytes"] / ours["wal_bytes"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/release/coldshard"))
    parser.add_argument("--sessions", type=int, nargs="+", default=[10_000, 100_000])
    args = parser.parse_args()
    for sessions in args.sessions:
        with tempfile.TemporaryDirectory() as scratch:
            print(json.dumps(compare(args.binary.resolve(), Path(scratch) / "site", sessions)))


if __name__ == "__main__":
    main()
