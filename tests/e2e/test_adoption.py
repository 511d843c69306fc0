"""From a first `check` to the last `detach`: forecasts, space, exports and leaving."""
import re

import pytest

from support import chat, stages
from support.api import key, serve
from support.oracle import Database


@pytest.fixture
def database(site):
    chat.create(site, chat.many(8, 500) | {"live": 100}, live=["live"])


def test_check_changes_nothing_and_forecasts_the_drain(site, database):
    with site.unchanged():
        forecast = site.json("check")[-1]
        live_before = site.status()["root"]["live_bytes"]
    summary = site.drain()
    assert (forecast["sessions"], forecast["rows"]) == (summary["sessions"], summary["rows"])
    freed = live_before - site.status()["root"]["live_bytes"]
    assert forecast["freed_bytes"] == pytest.approx(freed, rel=0.3)
    assert "coldshard_archived" in site.run("check").stdout


@pytest.mark.parametrize("index", ["messages_by_session", "parts_by_message"])
def test_a_missing_index_blocks_the_sweep_and_check_prints_the_cure(site, database, index):
    site.application(f"DROP INDEX {index}")
    site.configure(storage={"max_unindexed_rows": 1000})
    with site.unchanged():
        [cure] = re.findall(r"CREATE INDEX[^\n]*\)", site.run("check", status=1).stdout)
        for args in [["sweep"], ["sweep", "--dry-run"], ["archive", "s000"]]:
            assert "CREATE INDEX" in site.refused(*args)
    site.application(cure)
    site.run("check")
    assert site.drain()["sessions"] == 8


def test_status_tells_live_free_and_file_bytes_apart(site, database):
    site.drain()
    space = site.status()["root"]
    size, pages, free = (site.root.value(f"PRAGMA {name}")
                         for name in ["page_size", "page_count", "freelist_count"])
    assert (space["live_bytes"], space["free_bytes"]) == ((pages - free) * size, free * size)
    assert space["file_bytes"] >= pages * size > space["live_bytes"]


def test_free_pages_go_back_to_the_disk_where_the_root_allows_it(site):
    chat.create(site, chat.many(8, 500), pragmas="PRAGMA auto_vacuum = INCREMENTAL")
    before = site.root.path.stat().st_size
    site.drain()
    assert site.root.path.stat().st_size < before / 2
    site.assert_restores()


def test_compact_forecasts_and_then_shrinks_the_file(site, database):
    site.drain()
    before = site.root.path.stat().st_size
    with site.unchanged():
        [forecast] = site.json("compact", "--dry-run")
    assert forecast["spare_disk_needed_bytes"] >= forecast["before"]["live_bytes"]
    site.serve()
    [result] = site.json("compact")
    assert result["after"]["free_bytes"] == 0
    assert site.root.path.stat().st_size <= result["after"]["file_bytes"] < before / 2
    assert site.root.value("PRAGMA journal_mode") == "wal"
    site.assert_restores()


@pytest.mark.parametrize("session", ["s000", "live"])
def test_export_writes_one_session_from_either_tier(site, database, session):
    site.drain()
    exported = site.export(session)
    assert exported.dump({}) == chat.session_rows(site.twin, session)
    assert not [name for _, name, _ in exported.schema() if name.startswith("coldshard")]
    exported.assert_sound()


def test_export_of_all_includes_rows_of_no_session_and_moves_nothing(site, database):
    site.application("""
        PRAGMA foreign_keys = OFF;
        INSERT INTO messages VALUES ('no key', NULL, 0, ''), ('no anchor', 'gone', 0, '');
        INSERT INTO parts VALUES ('no parent', 'gone', x'00')""")
    site.drain()
    site.assert_matches_twin(site.export("--all"))
    assert chat.sessions_with_messages(site.root) == {"live", "gone", None}


def test_export_never_overwrites_a_file(site, database):
    with site.unchanged():
        assert "root.db" in site.refused("export", "--all", "--out", "root.db", status=(1, 2))


def test_export_streams_a_plain_file_to_a_stock_client(site, database, tmp_path):
    api = serve(site)
    api.finish("Archive", key=key("s000"))
    pieces = list(api.Export(all=True))
    exported = Database(tmp_path / "streamed.db")
    assert exported.path.write_bytes(b"".join(p.data for p in pieces)) == pieces[0].total_bytes
    site.assert_matches_twin(exported)


def test_detach_gives_back_the_database_as_it_would_have_been(site, database):
    site.application("PRAGMA user_version = 12; PRAGMA application_id = 34")
    site.drain()
    added = set(site.root.schema()) - set(site.twin.schema())
    assert all(re.match("(sqlite_autoindex_)?coldshard_", name) for _, name, _ in added)
    assert "restore --all" in site.refused("detach")
    site.assert_restores()
    site.run("detach")
    assert site.root.schema() == site.twin.schema()
    assert site.root.rows("SELECT * FROM pragma_user_version, pragma_application_id") == [(12, 34)]
    site.assert_matches_twin()


def test_a_detached_root_is_left_alone_until_it_is_unfrozen(site):
    chat.create(site, {"a": 5})
    site.serve()
    site.drain()
    site.run("restore", "a")
    for _ in range(2):
        site.run("detach")
    assert site.status()["frozen"]
    site.run("read", "a")
    site.refused("sweep")
    assert site.root.schema() == site.twin.schema()
    site.run("unfreeze")
    assert site.drain()["sessions"] == 1
    site.assert_restores()


def test_detach_is_refused_while_a_session_is_moving(site):
    stages.create(site, "sealed")
    site.run("restore", "small")
    site.refused("detach")
    site.drain()
    site.assert_restores()
