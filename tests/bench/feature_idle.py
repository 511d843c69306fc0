"""What a project of very many sessions costs when there is nothing to move.

A tenth of the sessions are archived, and the rest have not finished. The baselines are what an
archiving script would ask: which sessions are due, how many there are, and where one is.
"""

import subprocess
import time
from collections.abc import Iterator
from statistics import median

import grpc
from harness import Comparison, Site, api, median_ms, time_ms

RUNS = 5
CONFIG = """
[[projects]]
name = "many"
root = "root.db"
sessions = { table = "sessions", key = ["id"], finished_at_ms = "ended_at" }
tables = [{ name = "messages", session_key = ["session_id"] }]
"""
DUE = """SELECT id FROM sessions s
         WHERE ended_at < 1e12 AND EXISTS (SELECT 1 FROM messages WHERE session_id = s.id)"""
COUNTS = "SELECT count(*), count(ended_at) FROM sessions"


def write_many_sessions(site: Site, sessions: int) -> None:
    site.folder.mkdir()
    site.configure(CONFIG)
    with site.connect() as db:
        db.executescript(f"""
            CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at INTEGER);
            CREATE TABLE messages(session_id TEXT REFERENCES sessions ON DELETE CASCADE, body TEXT);
            PRAGMA cache_size = -200000;
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {sessions})
            INSERT INTO sessions SELECT hex(randomblob(16)), iif(i % 10, NULL, i) FROM n;
            INSERT INTO messages SELECT id, 'hello' FROM sessions ORDER BY rowid;
            CREATE INDEX messages_by_session ON messages(session_id);
            PRAGMA journal_mode = WAL""")


def start_up_ms(site: Site, session: str) -> float:
    """From starting `serve` to its first answer."""
    request = api("sessions_pb2").LocateRequest(key={"values": [{"text": session}]})
    socket = site.folder / "data/coldshard.sock"
    socket.unlink(missing_ok=True)

    def ask() -> None:
        while not socket.exists():
            time.sleep(0.0005)
        with grpc.insecure_channel(site.address) as channel:
            service = api("sessions_pb2_grpc").SessionServiceStub(channel)
            service.Locate(request, wait_for_ready=True, timeout=60)

    with subprocess.Popen([site.binary, "serve"], cwd=site.folder) as server:
        try:
            return time_ms(ask)
        finally:
            server.terminate()


def time_idling(site: Site) -> Iterator[Comparison]:
    site.run("sweep", "--until-drained")
    with site.connect() as db:
        (session,) = db.execute("SELECT id FROM sessions WHERE ended_at NOTNULL").fetchone()
        with site.serving() as channel:
            admin = api("admin_pb2_grpc").AdminServiceStub(channel)
            sweep, status = api("admin_pb2").SweepRequest(), api("admin_pb2").GetStatusRequest()
            yield Comparison("idle tick", median_ms(RUNS, lambda: list(admin.Sweep(sweep))),
                             median_ms(RUNS, lambda: db.execute(DUE).fetchall()))
            yield Comparison("status", median_ms(RUNS, admin.GetStatus, status),
                             median_ms(RUNS, lambda: db.execute(COUNTS).fetchall()))
    locate = ["sqlite3", site.folder / "root.db", f"SELECT * FROM sessions WHERE id = '{session}'"]
    shell_ms = median_ms(RUNS, subprocess.check_output, locate)
    yield Comparison("start-up", median(start_up_ms(site, session) for _ in range(RUNS)), shell_ms)
    yield Comparison("one command", median_ms(RUNS, site.run, "locate", session), shell_ms)
