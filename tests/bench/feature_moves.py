"""Whole-archive commands on a drained chat database, each run once through the CLI.

The baseline's archive is sql_baseline.py's: a second database with the same tables and an FTS5
index, under the same tuned and durable settings.
"""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing

from harness import Comparison, Site, time_ms
from sql_baseline import MOVED, move, open_with_archive

FINISHED = "SELECT id FROM main.chat_sessions WHERE status = 'stopped'"
DEFINITIONS = "SELECT sql FROM sqlite_schema WHERE name GLOB ? AND name NOT GLOB 'chat_search_*'"


def create_tables(db: sqlite3.Connection, site: Site, file: str, pattern: str) -> None:
    """Attaches, as `out`, a new file with those of the root's tables that match."""
    with site.connect(file) as new:
        new.execute("PRAGMA journal_mode = WAL")
        for (statement,) in db.execute(DEFINITIONS, (pattern,)).fetchall():
            new.execute(statement)
    db.execute("ATTACH ? AS out", (str(site.folder / file),))
    db.executescript("PRAGMA out.cache_size = -64000; PRAGMA out.synchronous = FULL")


def sql_export(db: sqlite3.Connection, site: Site) -> None:
    create_tables(db, site, "export.db", "chat_mess*")
    db.executescript("""PRAGMA out.journal_mode = OFF; BEGIN;
                        CREATE TABLE out.chat_sessions AS SELECT * FROM main.chat_sessions""")
    for table in MOVED:
        for schema in ("main", "cold"):
            db.execute(f"INSERT INTO out.{table} SELECT * FROM {schema}.{table}")
    db.execute("COMMIT")
    db.execute("DETACH out")


def copy_back(db: sqlite3.Connection, schema: str, sessions: str, *parameters: str) -> None:
    """One transaction. As coldshard does, it leaves the old copy to be collected later."""
    owned = f"session_id IN ({sessions})"
    db.execute("BEGIN")
    for table in MOVED:
        db.execute(f"INSERT INTO {schema}.{table} SELECT * FROM cold.{table} WHERE {owned}",
                   parameters)
    db.execute(
        f"""INSERT INTO {schema}.chat_search(rowid, content) SELECT rowid, content
            FROM {schema}.chat_messages_grouped WHERE {owned} ORDER BY rowid""", parameters)
    db.execute("COMMIT")


def copy_each_back(db: sqlite3.Connection, schema: str) -> None:
    for (session,) in db.execute(FINISHED).fetchall():
        copy_back(db, schema, "?", session)


def sql_rehome(db: sqlite3.Connection, site: Site) -> None:
    create_tables(db, site, "other.db", "chat_*")
    copy_each_back(db, "out")
    db.execute("DETACH out")


def sql_restore_at_once(site: Site) -> float:
    with closing(open_with_archive(site.folder)) as db:
        move(db, FINISHED, ())
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return time_ms(copy_back, db, "main", FINISHED)


def sql_collect(db: sqlite3.Connection) -> None:
    db.execute("BEGIN")
    db.execute(
        f"""INSERT INTO cold.chat_search(chat_search, rowid, content)
            SELECT 'delete', rowid, content FROM cold.chat_messages_grouped
            WHERE session_id IN ({FINISHED}) ORDER BY rowid""")
    for table in MOVED:
        db.execute(f"DELETE FROM cold.{table} WHERE session_id IN ({FINISHED})")
    db.execute("COMMIT")
    db.execute("VACUUM cold")


def count_rows(site: Site, file: str = "root.db") -> int:
    with site.connect(file) as db:
        return sum(db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in MOVED)


def time_moves(site: Site) -> Iterator[Comparison]:
    rows = count_rows(site)
    at_once_ms = sql_restore_at_once(site.copy("at_once"))
    twin = site.copy("twin")
    site.configure('[gc]\ngrace = "0s"\n')
    site.run("sweep", "--until-drained")
    with closing(open_with_archive(twin.folder)) as db:
        move(db, FINISHED, ())
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        yield Comparison("export", time_ms(site.run, "export", "--all", "--out", "export.db"),
                         time_ms(sql_export, db, twin))
        yield Comparison("verify", time_ms(site.run, "verify"),
                         time_ms(lambda: db.execute("PRAGMA cold.quick_check").fetchall()))
        site.run("shard", "add", "other")
        yield Comparison("rehome", time_ms(site.run, "shard", "drain", "shard-1"),
                         time_ms(sql_rehome, db, twin))
        site.run("gc")
        restore_ms = time_ms(site.run, "restore", "--all")
        yield Comparison("restore", restore_ms, time_ms(copy_each_back, db, "main"))
        yield Comparison("restore, against one transaction", restore_ms, at_once_ms)
        yield Comparison("gc", time_ms(site.run, "gc"), time_ms(sql_collect, db))
    files = ("root.db", "export.db")
    if any(count_rows(each, file) != rows for each in (site, twin) for file in files):
        sys.exit("a restore or an export did not give every row")
