"""Real SIGKILLs at seeded random moments, while an application writes.

COLDSHARD_TEST_KILLS says how many, and COLDSHARD_TEST_SEED chooses the commands and the delays.
"""
import math
import os
import random
import sqlite3
import threading
import time
from collections import Counter

import pytest

from support import audit, chat
from support.background import Repeating
from support.oracle import Database
from support.wait import wait_for

SIZES = {"big": 600} | chat.many(12, 25) | {"live": 5}
SHARDS = ["left", "right"]
UPKEEP = ["gc", "rebuild-index", "recover"]
KILLS_BETWEEN_AUDITS = 50
PAGE_BYTES = [4096, 65536]


class Application:
    """Writes straight to the root, to any session. The twin gets each acknowledged write."""

    def __init__(self, site, seed):
        self.paused = threading.Lock()
        self.tally = Counter()
        self._site = site
        self._rng = random.Random(seed)

    def write(self):
        time.sleep(0.01)
        session = self._rng.choice(list(SIZES) + ["live"] * 20)
        sql = self._rng.choice([
            chat.insert(session, "%016x" % self._rng.getrandbits(64)),
            f"UPDATE messages SET seq = seq + 1 WHERE session_id = '{session}' AND seq % 7 = 0",
            f"DELETE FROM messages WHERE session_id = '{session}' AND seq = -1 AND id < '8'"])
        with self.paused, self._site.root.connect() as root:
            root.execute("BEGIN IMMEDIATE")
            if sql.startswith("INSERT") or not self._has_left(root, session):
                try:
                    root.execute(sql)
                except sqlite3.IntegrityError as refusal:
                    assert "coldshard" in str(refusal)
                    self.tally["refused writes"] += 1
                    return
                root.execute("COMMIT")
                self._site.twin.run(sql)
                self.tally["acknowledged writes"] += 1

    @staticmethod
    def _has_left(root, session):
        """An update or a delete cannot see rows that have left, so the application asks first."""
        return root.execute("SELECT 1 FROM coldshard_archived WHERE id = ?", [session]).fetchone()


def pick_command(site, rng):
    """Most often, one that has something to move."""
    if rng.random() < 0.2:
        return [rng.choice(UPKEEP)]
    session = rng.choice(["big", rng.choice(list(SIZES)[:-1])])
    if session not in site.root.column("SELECT id FROM coldshard_archived"):
        return rng.choice([["sweep", "--until-drained"], ["archive", session]])
    return rng.choice([["restore", "--all"], ["restore", session],
                       ["rehome", session, "--to", rng.choice(SHARDS)]])


def kill_during(site, command, rng):
    """False if it ended first. A kill comes only once its work has begun."""
    progress = ("SELECT max(id) FROM actions" if command[0] in UPKEEP
                else "SELECT sum(revision) FROM stores")
    with Database(site.data_dir / "journal.db").connect() as journal:
        def steps():
            return journal.execute(progress).fetchone()
        before = steps()
        process = site.start(*command)
        wait_for(lambda: steps() != before or not process.running, "the first step")
    time.sleep(rng.expovariate(1 / 0.015))
    if process.kill():
        return True
    process.finish((0, 1))
    return False


# Large pages make the root's log long enough for its keeper to be at work.
@pytest.mark.parametrize("page_bytes", PAGE_BYTES)
def test_random_kills_lose_nothing(site, page_bytes):
    seed = int(os.environ.get("COLDSHARD_TEST_SEED", 0)) + page_bytes
    wanted = math.ceil(int(os.environ.get("COLDSHARD_TEST_KILLS", 30)) / len(PAGE_BYTES))
    rng = random.Random(seed)
    chat.create(site, SIZES, live=["live"], pragmas=f"PRAGMA page_size = {page_bytes}")
    site.project["feed"] = {"enabled": True}
    site.configure(storage={"max_batch_rows": 128, "chunk_rows": 128, "max_wal_bytes": 4 << 20},
                   gc={"grace": "0s"}, moves={"lease": "1h"},
                   shards=[{"name": name} for name in SHARDS])
    site.run("archive", "s000")
    application = Application(site, seed)
    tally = application.tally

    with Repeating(application.write):
        while tally["kills"] < wanted:
            command = pick_command(site, rng)
            if not kill_during(site, command, rng):
                continue
            tally.update(["kills", f"kills of {command[0]}"])
            if command == ["recover"]:
                site.run("recover")
            with application.paused:
                audit.assert_safe(site)
                tally["kills that left a migration open"] += Database(
                    site.data_dir / "journal.db").value(
                        "SELECT count(*) > 0 FROM migrations WHERE NOT closed")
                if tally["kills"] % KILLS_BETWEEN_AUDITS == 0 or tally["kills"] == wanted:
                    audit.assert_nothing_lost(site)
    print(", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
    assert tally["acknowledged writes"] > 0 and tally["kills that left a migration open"] > 0
