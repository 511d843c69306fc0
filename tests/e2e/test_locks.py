"""The application holds its database for a long time, and the sweep backs off."""
import pytest

from support import chat

MIB = 1 << 20


@pytest.mark.parametrize("journal, hold", [
    ("WAL", "BEGIN IMMEDIATE"), ("DELETE", "BEGIN EXCLUSIVE"), ("DELETE", "BEGIN"),
], ids=["writer", "rollback-journal writer", "rollback-journal reader"])
def test_a_long_transaction_delays_the_sweep_and_poisons_nothing(site, journal, hold):
    chat.create(site, {"a": 20, "b": 10, "live": 1}, live=["live"], journal=journal)
    site.configure(storage={"busy_timeout": "20ms"}, sweep={"wall_time": "200ms"})
    site.run("archive", "b")
    with site.root.connect() as db:
        db.execute(hold)
        db.execute("SELECT count(*) FROM messages").fetchall()
        site.run("sweep", status=(0, 1))
        db.execute(chat.insert("live"))
        db.execute("COMMIT")
    site.twin.run(chat.insert("live"))
    assert site.drain()["sessions"] == 1
    assert not site.status()["breaker_open"]
    site.assert_restores()
    assert site.root.value("PRAGMA journal_mode") == journal.lower()


def test_the_wal_stays_bounded_behind_a_long_reader(site):
    chat.create(site, chat.many(20, 1000))
    site.configure(sweep={"wall_time": "1s"}, storage={
        "max_wal_bytes": MIB, "busy_timeout": "20ms", "lock_time": "1ms", "quiet_lock_time": "1ms"})
    with site.root.connect() as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM messages").fetchall()
        site.run("sweep", status=(0, 1))
        # The batch that crosses the limit still commits, and can rewrite at most the whole file.
        wal_bytes = site.root.path.with_name("root.db-wal").stat().st_size
        assert wal_bytes < MIB + site.root.path.stat().st_size
        assert site.root.count("messages") > 0
    site.drain()
    assert site.root.count("messages") == 0
    site.assert_restores()


def test_an_idle_server_holds_no_snapshot_of_the_root(site):
    chat.create(site, {"a": 20, "live": 5}, live=["live"])
    site.serve()
    site.drain()
    for args in [["read", "live"], ["sessions"], ["status"], ["check"]]:
        site.run(*args)
    site.application(chat.insert("live"))
    assert site.root.rows("PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]
