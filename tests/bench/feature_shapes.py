"""A round trip of data unlike a chat: wide rows, blobs, or any database whose sessions have ended.

Each command is run once through the CLI. The baseline moves whole tables with `INSERT ... SELECT`,
durably and in one transaction, which is the fastest that SQL has.
"""

import shutil
import sqlite3
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from harness import Comparison, Site, time_ms

SESSION_ROWS = 100
CONFIG = """
[[projects]]
name = "shape"
root = "root.db"
sessions = { table = "sessions", key = ["id"], finished_at_ms = "ended_at" }
tables = [{ name = "items", session_key = ["session_id"] }]
"""


def write_items(site: Site, rows: int, values: list[str]) -> None:
    """`values` are SQL for each column of row `i`."""
    site.folder.mkdir()
    site.configure(CONFIG)
    columns = ", ".join(f"c{n}" for n in range(len(values)))
    with site.connect() as db:
        db.executescript(f"""
            CREATE TABLE sessions(id INTEGER PRIMARY KEY, ended_at INTEGER);
            CREATE TABLE items(session_id INTEGER, {columns});
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})
            INSERT INTO items SELECT i / {SESSION_ROWS}, {", ".join(values)} FROM n;
            INSERT INTO sessions SELECT DISTINCT session_id, 1 FROM items;
            CREATE INDEX items_by_session ON items(session_id);
            PRAGMA journal_mode = WAL""")


def write_wide_rows(site: Site, messages: int) -> None:
    """100 columns, and a row for every 10 messages of the other jobs."""
    kinds = ["i * {} % 1009", "i / {}.5", "'word ' || (i * {} % 97)", "nullif(i % 3, {} % 3)"]
    write_items(site, messages // 10, [kinds[n % len(kinds)].format(n) for n in range(100)])


def write_blobs(site: Site, messages: int) -> None:
    """64 KiB that do not compress, for every 200 messages of the other jobs."""
    write_items(site, messages // 200, ["randomblob(65536)"])


def copy_database(site: Site, folder: Path) -> None:
    site.folder.mkdir()
    for name in ("coldshard.toml", "root.db"):
        shutil.copyfile(folder / name, site.folder / name)


def copy_tables(db: sqlite3.Connection, tables: list[str], source: str, target: str) -> None:
    copies = "".join(f"INSERT INTO {target}.{t} SELECT * FROM {source}.{t};" for t in tables)
    db.executescript(f"BEGIN; {copies} COMMIT")


def sql_drain(db: sqlite3.Connection, tables: list[str]) -> None:
    copy_tables(db, tables, "main", "cold")
    db.executescript("BEGIN;" + "".join(f"DELETE FROM main.{t};" for t in tables) + "COMMIT")


def count_rows(site: Site, tables: list[str]) -> list[int]:
    with site.connect() as db:
        return [db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables]


def time_round_trip(site: Site) -> Iterator[Comparison]:
    (project,) = tomllib.loads((site.folder / "coldshard.toml").read_text())["projects"]
    tables = ['"{}"'.format(table["name"].replace('"', '""')) for table in project["tables"]]
    rows = count_rows(site, tables)
    twin = site.copy("twin")
    with twin.connect() as db:
        db.execute("ATTACH ? AS cold", (str(twin.folder / "cold.db"),))
        db.execute("PRAGMA cold.journal_mode = WAL")
        for schema in ("main", "cold"):
            for setting in ("synchronous = FULL", "cache_size = -64000", "secure_delete = OFF"):
                db.execute(f"PRAGMA {schema}.{setting}")
        for table in tables:
            db.execute(f"CREATE TABLE cold.{table} AS SELECT * FROM main.{table} WHERE 0")
        yield Comparison("drain", time_ms(site.run, "sweep", "--until-drained"),
                         time_ms(sql_drain, db, tables))
        if count_rows(site, tables) == rows:
            sys.exit("no session was archived")
        yield Comparison("restore", time_ms(site.run, "restore", "--all"),
                         time_ms(copy_tables, db, tables, "cold", "main"))
    if count_rows(site, tables) != rows:
        sys.exit("a restore did not give every row")
