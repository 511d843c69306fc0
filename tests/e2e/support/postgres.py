"""A PostgreSQL server of our own, from Debian's package, in a temporary folder."""
import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg2

USER, PASSWORD = "keeper", "open-sesame"
WRITE_LOCK = int.from_bytes(b"cold", "big")


class Server:
    """Its superuser is trusted on the socket. USER, who is not one, needs PASSWORD over TCP."""

    def __init__(self) -> None:
        self._programs = max(Path("/usr/lib/postgresql").glob("*/bin/postgres")).parent
        self._folder = Path(tempfile.mkdtemp(prefix="coldshard-postgres-"))
        self._owner: dict[str, Any] = {"cwd": self._folder}
        if os.geteuid() == 0:  # As which the server refuses to run.
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port: int = probe.getsockname()[1]
        self._names = (f"journal{n}" for n in itertools.count())

    def __enter__(self) -> "Server":
        subprocess.run(
            [self._programs / "initdb", "--no-sync", "--no-locale", "--encoding=UTF8",
             "--username=postgres", "--auth-local=trust", "--auth-host=scram-sha-256", "data"],
            check=True, stdout=subprocess.DEVNULL, **self._owner)
        self.start()
        self.sql("postgres", f"CREATE USER {USER} PASSWORD '{PASSWORD}'")
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(crash=True)
        shutil.rmtree(self._folder)

    def start(self, env: Mapping[str, str] | None = None) -> None:
        log = self._folder / "log"
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port),
                 "-k", self._folder], stderr=output, env={**os.environ, **(env or {})},
                **self._owner)
        while True:
            try:
                self.sql("postgres", "SELECT")
                return
            except psycopg2.OperationalError:
                assert self._child.poll() is None, log.read_text()
                time.sleep(0.02)

    def stop(self, crash: bool = False) -> None:
        """After a crash, it has to replay its log, and commits that were not synced may be gone."""
        self._child.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
        self._child.wait()

    def connect(self, database: str) -> Any:
        connection = psycopg2.connect(host=self._folder, port=self.port, user="postgres",
                                      dbname=database, options="-c search_path=coldshard")
        connection.autocommit = True
        return connection

    def sql(self, database: str, statement: str) -> list[tuple[Any, ...]]:
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []

    def create_database(self) -> "Journal":
        name = next(self._names)
        self.sql("postgres", f"CREATE DATABASE {name} OWNER {USER}")
        return Journal(self, name)


class Journal:
    """One database of the server."""

    def __init__(self, server: Server, name: str) -> None:
        self.server = server
        self.name = name
        self.url = self.url_through(server.port)

    def url_through(self, port: int) -> str:
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{port}/{self.name}?sslmode=disable"

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        return self.server.sql(self.name, statement)

    def value(self, statement: str) -> Any:
        return self.sql(statement)[0][0]

    def _table_names(self) -> list[str]:
        return [name for name, in self.sql(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'coldshard'")]

    def _between_writes(self, script: str) -> None:
        self.sql(f"SELECT pg_advisory_xact_lock({WRITE_LOCK}); {script}")

    def save(self) -> None:
        self._between_writes("CREATE SCHEMA saved;" + "".join(
            f"CREATE TABLE saved.{name} AS TABLE {name};" for name in self._table_names()))

    def rewind(self) -> None:
        """To when it was saved, as if a standby that had fallen behind took over."""
        self._between_writes("".join(f"DELETE FROM {name}; INSERT INTO {name} TABLE saved.{name};"
                                     for name in self._table_names()))

    def tables(self) -> dict[str, tuple[list[str], list[tuple[Any, ...]]]]:
        """Each table's columns and rows, as SQLite would give them, from one snapshot."""
        tables = {}
        with closing(self.server.connect(self.name)) as connection, connection.cursor() as cursor:
            cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
            cursor.execute("""SELECT tablename FROM pg_tables WHERE schemaname = 'coldshard'
                              AND tablename NOT IN ('commits', 'format')""")
            for (name,) in cursor.fetchall():
                cursor.execute(f"SELECT * FROM {name}")
                tables[name] = ([column.name for column in cursor.description], [
                    tuple(bytes(cell) if isinstance(cell, memoryview) else cell for cell in row)
                    for row in cursor])
        return tables
