"""Reads SQLite files exactly, to judge the product without its reader or hasher.

A cell is (typeof, value). Text is compared as its stored bytes, and a real by its bits.
"""
import hashlib
import sqlite3
from contextlib import closing, suppress

from support.wait import HANG_SECONDS


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def cell(kind, value):
    return kind, value.hex() if kind == "real" else value


class Database:
    """A SQLite file, opened for each call as an application would open it."""

    def __init__(self, path):
        self.path = path

    def connect(self):
        db = sqlite3.connect(self.path, timeout=HANG_SECONDS, isolation_level=None)
        db.execute("PRAGMA foreign_keys = ON")
        db.execute("PRAGMA synchronous = OFF")
        return closing(db)

    def run(self, script):
        with self.connect() as db:
            db.executescript(script)

    def rows(self, sql, *parameters):
        with self.connect() as db:
            return db.execute(sql, parameters).fetchall()

    def column(self, sql, *parameters):
        return [row[0] for row in self.rows(sql, *parameters)]

    def value(self, sql, *parameters):
        return self.column(sql, *parameters)[0]

    def count(self, table):
        return self.value(f"SELECT count(*) FROM {quoted(table)}")

    def copy_to(self, other):
        with self.connect() as source, other.connect() as target:
            source.backup(target)

    def schema(self):
        return self.rows("SELECT type, name, sql FROM sqlite_schema ORDER BY name")

    def cells(self, table, clauses=""):
        """The rows of `SELECT * FROM table clauses`, as tuples of cells."""
        columns = map(quoted, self.column("SELECT name FROM pragma_table_xinfo(?)", table))
        selected = ", ".join(
            f"typeof({c}), iif(typeof({c}) = 'text', CAST({c} AS BLOB), {c})" for c in columns)
        rows = self.rows(f"SELECT {selected} FROM {quoted(table)} {clauses}")
        return [tuple(map(cell, row[::2], row[1::2])) for row in rows]

    def dump(self, session_columns):
        """Every table of the application, by session and then in row order.

        `session_columns` maps a table to the SQL expressions that give a row's session.
        """
        tables = self.rows(r"""
            SELECT name, wr FROM pragma_table_list WHERE schema = 'main' AND type = 'table'
            AND name NOT LIKE 'sqlite\_%' ESCAPE '\' AND name NOT LIKE 'coldshard\_%' ESCAPE '\'""")
        dump = {}
        for table, without_rowid in tables:
            key = self.column("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table)
            row_order = list(map(quoted, key)) if without_rowid else ["_rowid_"]
            order = ", ".join(session_columns.get(table, []) + row_order)
            dump[table] = self.cells(table, f"ORDER BY {order}")
        return dump

    def assert_sound(self):
        assert self.column("PRAGMA integrity_check") == ["ok"]
        assert self.rows("PRAGMA foreign_key_check") == []


def assert_same_rows(actual, expected, what="rows"):
    """As `==`, with a report that stays short for large tables."""
    if actual != expected:
        missing, extra = set(expected) - set(actual), set(actual) - set(expected)
        raise AssertionError(
            f"{what}: {len(actual)} rows, expected {len(expected)}; "
            f"{len(missing)} missing {list(missing)[:2]!r:.600}; "
            f"{len(extra)} unexpected {list(extra)[:2]!r:.600}"
            + ("" if missing or extra else "; their order or number differs"))


def assert_same_dump(actual, expected):
    assert sorted(actual) == sorted(expected)
    for table, rows in expected.items():
        assert_same_rows(actual[table], rows, table)


def _contents(path):
    if path.name == "journal.db":
        with suppress(sqlite3.DatabaseError), Database(path).connect() as db:
            return db.execute("PRAGMA user_version").fetchall(), {
                name: db.execute(f"SELECT * FROM {name}").fetchall() for name, in db.execute(
                    "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'actions'")}
    return path.is_file() and hashlib.sha256(path.read_bytes()).digest()


def fingerprint(folder):
    """The contents of a folder, less the files that SQLite makes for a reader, and less the audit
    log, which also records a command that fails."""
    return {
        str(path.relative_to(folder)): _contents(path)
        for path in folder.rglob("*")
        if not path.name.endswith(("-shm", "journal.db-wal"))
        and not (path.name.endswith("-wal") and path.stat().st_size == 0)}
