"""Seeded histories, after each step of which the feed replays to `export --all`.

FEED_SEEDS=200 runs more of them.
"""
import os
import random
import sqlite3
import threading
from contextlib import suppress

import grpc
import pytest

from support.api import Api, key, mutation
from support.replica import Replica, enable_feed
from support.wait import wait_for

STEPS = 60
VALUES = [None, 0, -7, 2**62, 1.0, -0.5, "", "7", '{"a": [1]}', "na\u00efve", b"", b"\x00\xff"]
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE sessions(id TEXT PRIMARY KEY, data, ended_at INTEGER DEFAULT 1);
    CREATE TABLE messages(
        id TEXT COLLATE NOCASE PRIMARY KEY, session_id TEXT REFERENCES sessions ON DELETE CASCADE,
        slot INTEGER, data, UNIQUE (session_id, slot));
    CREATE TABLE parts(
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        message_id TEXT COLLATE NOCASE REFERENCES messages ON DELETE CASCADE ON UPDATE CASCADE,
        data);
    CREATE INDEX parts_by_message ON parts(message_id);
    CREATE TABLE labels(
        session_id TEXT REFERENCES sessions ON DELETE CASCADE, name, data,
        PRIMARY KEY (session_id, name)) WITHOUT ROWID;"""
TABLES = ["sessions", "messages", "parts", "labels"]


class History:
    def __init__(self, site, seed):
        self.site, self.rng, self.names, self.freed = site, random.Random(seed), 0, []
        self.sessions = [f"s{n}" for n in range(4)]
        site.root.run(SCHEMA)
        site.adopt([{"name": "messages", "session_key": ["session_id"]},
                    {"name": "parts", "parent": "messages", "parent_key": {"message_id": "id"}},
                    {"name": "labels", "session_key": ["session_id"]}])
        site.configure(storage={"chunk_rows": 8, "max_batch_rows": 3},
                       shards=[{"name": "left"}, {"name": "right"}])
        for session in self.sessions:
            self.sql("INSERT INTO sessions(id) VALUES (?)", session)
        for _ in range(8):
            self.insert()
        site.run("archive", self.session())  # One copy is older than the feed.
        enable_feed(site)
        self.serve()

    def serve(self):
        self.server = self.site.serve()
        self.api = Api(self.site)

    def sql(self, statement, *parameters):
        """A fence or a constraint may refuse it."""
        with suppress(sqlite3.IntegrityError):
            return self.site.root.rows(statement, *parameters)

    def name(self):
        self.names += 1
        return f"n{self.names}"

    def session(self):
        return self.rng.choice(self.sessions)

    def value(self):
        return self.rng.choice(VALUES)

    def message(self):
        return self.rng.choice(self.site.root.column("SELECT id FROM messages") or ["none"])

    def insert(self):
        session = self.session()
        for _ in range(3):
            message = self.freed.pop() if self.freed else self.name()
            self.sql("INSERT INTO messages(id, session_id, slot, data) VALUES (?, ?, ?, ?)",
                     message, session, self.rng.randrange(20), self.value())
            self.sql("INSERT INTO parts(message_id, data) VALUES (?, ?)", message, self.value())
        self.sql("REPLACE INTO labels(session_id, name, data) VALUES (?, ?, ?)",
                 session, self.rng.choice([1, 1.0, "1", b"1"]), self.value())

    def update(self):
        self.sql(f"UPDATE {self.rng.choice(['messages', 'labels'])} SET data = ? "
                 "WHERE session_id = ?", self.value(), self.session())
        self.sql("UPDATE sessions SET data = ? WHERE id = ?", self.value(), self.session())

    def change_key(self):
        message = self.message()
        self.sql("UPDATE messages SET id = ? WHERE id = ?",
                 self.rng.choice([self.name(), message.swapcase()]), message)

    def change_session(self):
        self.sql("UPDATE OR REPLACE messages SET session_id = ? WHERE id = ?",
                 self.session(), self.message())

    def replace(self):
        self.sql("""REPLACE INTO messages(id, session_id, slot, data)
                    SELECT iif(?, upper(id), ?), session_id, slot, ? FROM messages WHERE id = ?""",
                 self.rng.random() < 0.5, self.name(), self.value(), self.message())

    def delete(self):
        deleted = self.sql("DELETE FROM messages WHERE id = ? RETURNING id", self.message())
        self.freed += [row[0] for row in deleted or []]

    def cascade(self):
        self.sql(self.rng.choice(["DELETE FROM sessions WHERE id = ?",
                                  "REPLACE INTO sessions(id) VALUES (?)"]), self.session())

    def erase(self):
        self.site.run("erase", self.session(), status=(0, 1))

    def revive(self):
        for session in self.sessions:
            self.sql("INSERT INTO sessions(id) VALUES (?)", session)

    def add_column(self):
        default = self.rng.choice(["", "DEFAULT 1.5", "TEXT DEFAULT 3", "AS (typeof(data))"])
        self.sql(f"ALTER TABLE {self.rng.choice(TABLES)} ADD {self.name()} {default}")

    def write_through_api(self):
        with suppress(grpc.RpcError):
            self.api.write(self.session(), mutation("insert", "labels", name=self.name()))

    def move(self):
        session = self.session()
        verb = self.rng.choice(["Archive", "Archive", "Restore", "Rehome"])
        further = {"shard": self.rng.choice(["left", "right"])} if verb == "Rehome" else {}
        with suppress(grpc.RpcError):  # The session may be gone, or already there.
            list(getattr(self.api, verb)(key=key(session), **further))

    def kill(self):
        """Kills the service in the middle of a move, once rows have begun to come or go."""
        def rows():
            return self.site.root.count("parts") + self.site.root.count("messages")

        before, mover = rows(), threading.Thread(target=self.move)
        mover.start()
        wait_for(lambda: not mover.is_alive() or rows() != before, "the move")
        self.server.kill()
        mover.join()
        self.serve()

    def step(self):
        action = self.rng.choice([
            self.insert, self.insert, self.update, self.change_key, self.change_session,
            self.replace, self.delete, self.cascade, self.erase, self.revive, self.revive,
            self.add_column, self.write_through_api, self.move, self.move, self.move, self.kill])
        action()
        return action.__name__


def replay(site, seed, eager):
    """`eager` keeps up; one consumer lags by a page at a time; one sleeps; one is always new."""
    history = History(site, seed)
    laggard, sleeper, by_column = Replica(page_size=3), Replica(), Replica(by_column=True)
    for step in range(STEPS):
        for _ in range(history.rng.choice([1, 1, 3])):
            print(step, history.step())
        export = site.export("--all")
        last = step == STEPS - 1
        laggard.read_page(history.api)
        newcomer = Replica(page_size=17, by_column=step % 2 == 1)
        for replica in [eager, by_column, newcomer, *([laggard, sleeper] if last else [])]:
            replica.drain(history.api)
            replica.assert_equals(export)
        if step % 20 == 0:
            sleeper.drain(history.api)
            sleeper.assert_equals(export)


@pytest.mark.parametrize("seed", range(int(os.environ.get("FEED_SEEDS", 4))))
def test_the_feed_replays_to_the_export(site, seed):
    replay(site, seed, Replica())


def test_a_feed_that_lacks_a_column_fails_that_test(site):
    class Lacking(Replica):
        def apply(self, page):
            super().apply(page)
            for row in self.rows["parts"].values():
                row.pop("data", None)

    with pytest.raises(AssertionError, match="parts: .* missing"):
        replay(site, 0, Lacking())
