"""Reads and writes over gRPC, beside the same statements in process; and the CLI's reads."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median

from harness import Comparison, Site, api, median_ms
from sql_baseline import MOVED

RUNS = 3
PAGE_RUNS = 101
WRITING_SECONDS = 1
LARGEST = "SELECT id FROM chat_sessions WHERE status = 'stopped' ORDER BY message_count DESC"
MESSAGES = "SELECT * FROM chat_messages WHERE session_id = ?"
NEWEST = MESSAGES + " ORDER BY created_at DESC, sequence DESC LIMIT 100"
TOP = """SELECT rowid, snippet(chat_search, 0, '[', ']', '...', 16) FROM chat_search('socket')
         ORDER BY rank LIMIT 20"""


def time_reads(site: Site) -> Iterator[Comparison]:
    """The largest session: its newest hundred messages, and all of them. Replies are parsed."""
    with site.connect() as db, site.serving() as channel:
        (session,) = db.execute(LARGEST).fetchone()
        rows = len(db.execute(MESSAGES, (session,)).fetchall())
        page_ms = median_ms(PAGE_RUNS, lambda: db.execute(NEWEST, (session,)).fetchall())
        all_ms = median_ms(RUNS, lambda: db.execute(MESSAGES, (session,)).fetchall())
        service = api("sessions_pb2_grpc").SessionServiceStub(channel)
        scope = {"key": {"values": [{"text": session}]}, "table": "chat_messages"}
        page = api("sessions_pb2").ReadRowsRequest(**scope, newest_first=True, page_size=100)

        def stream() -> None:
            replies = service.StreamRows(api("sessions_pb2").StreamRowsRequest(**scope))
            if sum(len(reply.page.rows) for reply in replies) != rows:
                sys.exit("a stream did not give every row")

        def compare(tier: str) -> Iterator[Comparison]:
            yield Comparison(f"page, {tier}", median_ms(PAGE_RUNS, service.ReadRows, page), page_ms)
            yield Comparison(f"session, {tier}", median_ms(RUNS, stream), all_ms)

        yield from compare("root")
        site.run("archive", session)
        yield from compare("archive")


def time_commands(site: Site) -> Iterator[Comparison]:
    """The CLI, with a service running and the root drained, beside the sqlite3 shell's JSON."""
    twin = site.copy("twin")
    with twin.connect() as db:
        (session,) = db.execute(LARGEST).fetchone()
    site.configure("[projects.feed]\nenabled = true\n")
    site.run("sweep", "--until-drained")

    def discard_output(*words: str) -> None:
        subprocess.run(words, cwd=site.folder, stdout=subprocess.DEVNULL, check=True)

    commands = {
        ("read", session, "--table", "chat_messages"): MESSAGES.replace("?", f"'{session}'"),
        ("search", "socket", "--limit", "20"): TOP,
        ("feed",): "".join(f"SELECT * FROM {table};" for table in ("chat_sessions", *MOVED)),
    }
    with site.serving():
        for words, sql in commands.items():
            yield Comparison(
                words[0], median_ms(RUNS, discard_output, site.binary, *words, "--json"),
                median_ms(RUNS, discard_output, "sqlite3", "-json", twin.folder / "root.db", sql))


def time_writes(site: Site) -> Iterator[Comparison]:
    """The time for a thousand commits of a row each (writers.cc). Needs a shape with text keys."""
    twin = site.copy("twin")
    with site.connect() as db:
        (session,), *_, (finished,) = db.execute(LARGEST).fetchall()
    site.run("archive", finished)  # So that the fences are there.

    def race(writers: int, *target: str) -> float:
        program = site.binary.parent / "tests/writers_bench"
        words = [str(program), str(writers), str(WRITING_SECONDS), session, *target]
        return round(1e6 / float(subprocess.check_output(words)), 1)

    with site.serving():
        for writers in (1, 32):
            turns = [
                (race(writers, "api", site.address),
                 race(writers, "sqlite", str(twin.folder / "root.db")))
                for _ in range(RUNS)
            ]
            ours, direct = zip(*turns)
            yield Comparison(f"writers: {writers}", median(ours), median(direct))
