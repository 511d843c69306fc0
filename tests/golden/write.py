#!/usr/bin/python3
"""Writes the golden stores of a release: tests/golden/write.py NAME, such as `format-1`.

Run it when a stored format changes. Once a release has shipped, its archive is never written
again: tests/e2e/test_golden.py holds every later release to reading it.
"""
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
BINARY = Path(os.environ.get("COLDSHARD", HERE / "../../build/release/coldshard")).resolve()

CONFIG = """
data_dir = "data"
shards = [{ name = "one" }, { name = "two" }]
# The stores grow old, and must not be collected for that.
gc = { grace = "36500d" }
storage = { chunk_rows = 16 }

[[projects]]
name = "app"
root = "root.db"
sessions = { table = "sessions", key = ["id"], finished_at_ms = "ended_at" }
feed = { enabled = true, retention = "36500d" }
tables = [
  { name = "messages", session_key = ["session_id"], search = ["body"] },
  { name = "parts", parent = "messages", parent_key = { message_id = "id" } },
]
"""

# Every storage class, and each of the chunk format's tags.
DATABASE = """
PRAGMA journal_mode = WAL;
CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at INTEGER);
CREATE TABLE messages(
  id TEXT PRIMARY KEY, session_id TEXT REFERENCES sessions ON DELETE CASCADE, body TEXT, extra);
CREATE TABLE parts(
  message_id TEXT REFERENCES messages ON DELETE CASCADE, n INTEGER, data BLOB,
  PRIMARY KEY (message_id, n)) WITHOUT ROWID;
INSERT INTO sessions VALUES ('archived', 1), ('rehomed', 2), ('restored', 3), ('live', NULL);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20)
INSERT INTO messages
SELECT printf('%08x-0000-4000-8000-%012x', s.rowid, i), s.id, 'heron number ' || i,
  CASE i % 10 WHEN 0 THEN NULL WHEN 1 THEN -9223372036854775808 WHEN 2 THEN 0.1 + 0.2
    WHEN 3 THEN 9e999 WHEN 4 THEN CAST(x'ff00fe' AS TEXT) WHEN 5 THEN x'' WHEN 6 THEN ''
    ELSE 'again' END
FROM n, sessions s ORDER BY i, s.rowid;
INSERT INTO parts SELECT id, 1, CAST(body AS BLOB) FROM messages;
"""

COMMANDS = [
    "feed --consumer reader",
    "archive archived",
    "archive rehomed",
    "rehome rehomed --to one",
    "rehome rehomed --to two",
    "archive restored",
    "restore restored",
]


def write_site(folder: Path) -> None:
    (folder / "coldshard.toml").write_text(CONFIG)
    with closing(sqlite3.connect(folder / "root.db")) as root:
        root.executescript(DATABASE)
    shutil.copy(folder / "root.db", folder / "twin.db")
    for command in COMMANDS:
        subprocess.run([BINARY, *command.split()], cwd=folder, check=True,
                       stdout=subprocess.DEVNULL)


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


def main(name: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_site(folder)
        with tarfile.open(HERE / f"{name}.tar.xz", "w:xz") as archive:
            for path in sorted(path for path in folder.rglob("*") if path.is_file()):
                archive.add(path, str(path.relative_to(folder)), filter=anonymous)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
