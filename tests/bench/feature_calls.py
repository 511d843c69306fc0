"""Reads and writes of one session over gRPC, beside the same statements in process."""

import subprocess
import sys
from collections.abc import Iterator
from statistics import median

from harness import Comparison, Site, api, median_ms

RUNS = 3
PAGE_RUNS = 101
WRITING_SECONDS = 1
LARGEST = "SELECT id FROM chat_sessions WHERE status = 'stopped' ORDER BY message_count DESC"
MESSAGES = "SELECT * FROM chat_messages WHERE session_id = ?"
NEWEST = MESSAGES + " ORDER BY created_at DESC, sequence DESC LIMIT 100"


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


def time_writes(site: Site) -> Iterator[Comparison]:
    """The time for a thousand commits of a row each (writers.cc). Needs a shape with text keys."""
    twin = site.copy("twin")
    with site.connect() as db:
        (session,) = db.execute("SELECT id FROM chat_sessions WHERE status = 'active'").fetchone()
        (finished,) = db.execute(LARGEST).fetchall()[-1]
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
