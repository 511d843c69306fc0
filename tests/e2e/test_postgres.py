"""The journal in PostgreSQL: moving there, and what the network and the server can do to it."""
import glob
import os
import signal
import subprocess
import time

import pytest

from support import audit, chat
from support.api import Api, fails, key, serve
from support.commit_cutter import CommitCutter
from support.oracle import Database
from support.postgres import PASSWORD
from support.probes import get
from support.process import BINARY, free_loopback_address
from support.secured import Secured
from support.wait import wait_for

PARTS = 3


@pytest.fixture
def journal_kind():
    return "embedded"  # Until a test shares it.


@pytest.fixture
def journal(postgres):
    return postgres.create_database()


@pytest.fixture
def shared(site, journal):
    site.share_journal(journal)
    return site


@pytest.fixture
def cutter(postgres):
    with CommitCutter(postgres.port) as cutter:
        yield cutter


def at(url):
    return {"env": {"COLDSHARD_JOURNAL_URL": url, "COLDSHARD_JOURNAL_TIMEOUT": "2s"}}


def assert_same_rows(journal, file):
    tables = journal.tables()
    with Database(file).connect() as db:
        db.text_factory = str
        names = db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        assert {name for name, in names} == set(tables)
        for name, (_, rows) in tables.items():
            assert set(db.execute(f"SELECT * FROM {name}")) == set(rows), name


def fill_empty_tables(site):
    """With a row of no real project, which has a value of its type in every column."""
    samples = {"INTEGER": "-1", "TEXT": "'déjà'", "BLOB": "x'00ff'"}
    for table, in site.journal_sql("SELECT name FROM sqlite_schema WHERE type = 'table'"):
        types = site.journal_sql(f"SELECT type FROM pragma_table_info('{table}')")
        site.journal_sql(f"""INSERT INTO {table} SELECT {", ".join(samples[t] for t, in types)}
                             WHERE NOT EXISTS (SELECT 1 FROM {table})""")


@pytest.mark.parametrize("part", range(PARTS))
@pytest.mark.parametrize("suite", ["protocol_test", "rescue_test"])
def test_the_suites_of_the_embedded_journal_pass(journal, suite, part):
    done = subprocess.run(
        # Those left out edit the journal's file.
        [BINARY.parent / "tests" / suite, "--gtest_brief=1",
         "--gtest_filter=-*Audit*:*Planted*:*OfALaterFormat*"],
        env=os.environ | {"PROTOCOL_TEST_SCRATCH_DATABASE": journal.url, "TMPDIR": "/dev/shm",
                          "GTEST_TOTAL_SHARDS": str(PARTS), "GTEST_SHARD_INDEX": str(part)},
        capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    assert journal.value("SELECT count(*) FROM journal") == 1


def test_a_journal_moves_with_every_row_and_its_file_is_retired(site, journal, postgres):
    chat.create(site, chat.many(5, 10))
    site.run("archive", "s000")
    site.run("restore", "s000")
    site.drain()
    site.run("freeze", "--reason", "café")
    fill_empty_tables(site)
    assert "COLDSHARD_JOURNAL_URL" in site.refused("move-journal", status=2)
    assert "move-journal" in site.refused("status", status=2, **at(journal.url))
    server = site.serve()
    assert "stop it" in site.refused("move-journal", **at(journal.url))
    server.stop()

    assert site.json("move-journal", **at(journal.url))[0]["rows"] > 0
    assert_same_rows(journal, site.data_dir / "journal.db")
    assert "moved" in site.refused("status", status=2)
    site.share_journal(journal)
    site.configure()
    site.run("unfreeze")
    assert [action["reason"] for action in site.json("audit", "--limit", 2)] == ["", "café"]
    assert site.json("move-journal") == [{"rows": 0}]
    assert "out of date" in site.refused(
        "move-journal", status=2, **at(postgres.create_database().url))
    audit.assert_nothing_lost(site)


@pytest.mark.parametrize("how", [CommitCutter.LOST, CommitCutter.UNANSWERED])
def test_a_move_that_is_killed_as_it_commits_is_repeated(site, journal, cutter, how):
    chat.create(site, {"a": 5, "b": 5})
    site.drain()
    cutter.cut('INSERT INTO "locations"', how, then=lambda: wait_for(lambda: moves, "it")[0].kill())
    moves = []
    moves.append(site.start("move-journal", **at(journal.url_through(cutter.port))))
    moves[0].finish(-signal.SIGKILL)
    assert "moved" in site.refused("status", status=2)
    site.share_journal(journal)
    site.configure()
    assert "move-journal" in site.refused("status", status=2)
    assert (site.json("move-journal")[0]["rows"] > 0) == (how == CommitCutter.LOST)
    assert_same_rows(journal, site.data_dir / "journal.db")
    audit.assert_nothing_lost(site)


def test_a_move_never_replaces_a_journal_that_is_in_use(site, journal):
    chat.create(site, {"a": 5})
    site.run("freeze", env=at(journal.url)["env"] | {"COLDSHARD_DATA_DIR": "other"})
    site.drain()
    before = journal.tables()
    assert "in use" in site.refused("move-journal", **at(journal.url))
    assert journal.tables() == before
    audit.assert_nothing_lost(site)


def test_no_error_shows_the_password(site, journal):
    chat.create(site, {"a": 1})
    address = f"127.0.0.1:{journal.server.port}"
    for url, expected in [
            (journal.url.replace(address, free_loopback_address()), "cannot reach"),
            (journal.url.replace(PASSWORD, PASSWORD + "x"), "authentication failed"),
            (journal.url.replace(PASSWORD, f"x@{PASSWORD}"), "percent-encoded"),
            (journal.url.replace(PASSWORD, f"{PASSWORD}/{PASSWORD}"), "percent-encoded"),
            (journal.url.replace(PASSWORD, f"{PASSWORD}%zz"), "percent-encoded"),
            (journal.url.replace("postgresql:", "mysql:"), "percent-encoded")]:
        said = site.refused("serve", status=(1, 2), **at(url))
        assert expected in said and "next:" in said and PASSWORD not in said


def test_a_journal_of_a_later_format_is_refused(shared, journal):
    chat.create(shared, {"a": 1})
    shared.run("status")
    journal.sql("UPDATE format SET version = version + 1")
    assert "a later release" in shared.refused("sweep")


@pytest.mark.parametrize("how", [CommitCutter.LOST, CommitCutter.UNANSWERED, CommitCutter.STUCK])
def test_a_commit_with_no_answer_is_read_back(shared, journal, cutter, how):
    chat.create(shared, {"a": 1})
    committed = how == CommitCutter.UNANSWERED
    cutter.cut("SET frozen_reason", how)
    freeze = shared.run("freeze", "--reason", "cut", status=0 if committed else 1,
                        **at(journal.url_through(cutter.port)))
    assert cutter.cuts == 1 and "may or may not" not in freeze.stderr
    assert journal.sql("SELECT frozen_reason FROM projects") == [("cut",)] * committed


def test_a_sweep_whose_every_step_goes_unanswered_repeats_none(shared, journal, cutter):
    chat.create(shared, {"a": 5, "b": 5, "c": 5})
    cutter.cut("UPDATE migrations", CommitCutter.UNANSWERED, times=1000)
    summary = shared.json("sweep", "--until-drained", **at(journal.url_through(cutter.port)))[-1]
    assert summary["sessions"] == 3 and cutter.cuts > 10
    assert journal.sql("SELECT epoch, attempts FROM migrations") == [(1, 0)] * 3
    audit.assert_nothing_lost(shared)


def test_a_publish_that_is_lost_is_done_again(shared, journal, cutter):
    chat.create(shared, {"a": 5})
    cutter.cut("INSERT INTO locations", CommitCutter.LOST)
    shared.run("sweep", "--until-drained", **at(journal.url_through(cutter.port)))
    assert cutter.cuts == 1 and shared.root.count("messages") == 0
    assert journal.sql("SELECT epoch, attempts FROM migrations") == [(2, 0)]
    audit.assert_nothing_lost(shared)


def test_a_coordinator_that_stops_inside_a_write_does_not_block_another(shared, journal, cutter):
    chat.create(shared, {"a": 5})
    cutter.cut("SET frozen_reason", CommitCutter.STUCK,
               then=lambda: wait_for(lambda: paused, "it")[0].send(signal.SIGSTOP))
    paused = []
    paused.append(shared.start("freeze", env={
        "COLDSHARD_JOURNAL_URL": journal.url_through(cutter.port), "COLDSHARD_DATA_DIR": "other",
        "COLDSHARD_MOVES_LEASE": "1s"}))
    wait_for(lambda: cutter.cuts, "the pause")
    shared.run("archive", "a", **at(journal.url))
    paused[0].send(signal.SIGCONT)
    paused[0].finish(1)
    audit.assert_nothing_lost(shared)


def test_calls_ride_out_a_restart_and_fail_during_an_outage(shared, postgres):
    chat.create(shared, {"a": 5})
    shared.configure(journal={"timeout": "2s"})
    server = shared.serve()
    api = Api(shared)
    api.finish("Archive", key=key("a"))
    for crash in False, True:
        postgres.stop(crash)
        try:
            if crash:
                with fails("UNAVAILABLE", "BUSY"):
                    api.Locate(key=key("a"))
        finally:
            postgres.start()
        api.finish("Restore", key=key("a"))
        api.finish("Archive", key=key("a"))
    server.stop()
    assert PASSWORD not in server.stderr
    audit.assert_nothing_lost(shared)


def test_an_outage_is_not_taken_for_a_missing_project(shared, postgres):
    chat.create(shared, {"a": 5})
    shared.configure(journal={"timeout": "100ms"})
    secured = Secured(shared)
    api = secured.api(secured.grant("app.test", "reader", "app"))
    secured.start()
    postgres.stop()
    try:
        with fails("UNAVAILABLE", "BUSY"):
            api.Locate(key=key("a"))
        wait_for(lambda: get(secured.monitor, "/readyz")[0] == 503, "it to be unready")
    finally:
        postgres.start()
    wait_for(lambda: get(secured.monitor, "/readyz")[0] == 200, "it to be ready")


def test_no_commit_that_was_answered_is_lost_in_a_crash_of_the_server(shared, journal, postgres):
    chat.create(shared, {"a": 5})
    serve(shared).Freeze()  # The embedded journal would not sync the record of its outcome.
    postgres.stop(crash=True)
    postgres.start()
    assert journal.sql("SELECT outcome FROM actions") == [("OK",)]


def test_a_journal_that_is_replaced_under_a_server_is_not_written_to(shared, journal):
    chat.create(shared, {"a": 5})
    api = serve(shared)
    journal.sql("UPDATE journal SET id = 'another'")
    with fails("FAILED_PRECONDITION", "STORE_MISMATCH"):
        api.Freeze()
    with fails("FAILED_PRECONDITION", "STORE_MISMATCH"):
        api.Locate(key=key("a"))


def test_leases_and_grace_go_by_the_databases_clock(shared, journal, postgres):
    chat.create(shared, {"a": 5})
    shared.application(f"UPDATE sessions SET ended_at = {int(time.time() * 1000)}")
    shared.configure(sweep={"grace": "1d"})
    assert shared.drain()["sessions"] == 0
    postgres.stop()
    postgres.start({"LD_PRELOAD": glob.glob("/usr/lib/*/faketime/libfaketime.so.1")[0],
                    "FAKETIME": "+2d"})
    try:
        assert shared.drain()["sessions"] == 1
        assert journal.value("SELECT lease_until_ms FROM migrations") / 1000 > time.time() + 86400
    finally:
        postgres.stop()
        postgres.start()


def test_statistics_from_when_it_was_empty_do_not_make_a_sweep_quadratic(shared, journal):
    sessions = 1500
    chat.create(shared, chat.many(sessions, 1))
    shared.run("status")
    journal.sql("VACUUM ANALYZE")
    assert shared.drain()["sessions"] == sessions
    wait_for(lambda: not journal.value(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        " AND application_name = 'coldshard'"), "the statistics")
    read = dict(journal.sql("""
        SELECT relname, seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables
        WHERE relname IN ('candidates', 'locations', 'migrations')"""))
    assert read["migrations"] > sessions and max(read.values()) < 40 * sessions, read
