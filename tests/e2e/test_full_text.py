"""The application's FTS5 tables stay sound as rows leave and return."""
import pytest

from support import chat, stages
from support.api import mutation, serve

EXTERNAL = "content = 'messages'"
CONTENTLESS = "content = ''"
ORDINARY = "tokenize = 'unicode61'"
SOME = "seq % 3 != 0"


def index(site, options, by_triggers, rows="true"):
    """Indexes the messages that match `rows`."""
    script = f"""
        CREATE VIRTUAL TABLE search USING fts5(body, {options});
        INSERT INTO search(rowid, body) SELECT rowid, body FROM messages WHERE {rows};"""
    if by_triggers:
        remove = ("DELETE FROM search WHERE rowid = old.rowid" if options == ORDINARY else
                  "INSERT INTO search(search, rowid, body) VALUES ('delete', old.rowid, old.body)")
        script += f"""
            CREATE TRIGGER index_new AFTER INSERT ON messages WHEN {rows.replace("seq", "new.seq")}
                BEGIN INSERT INTO search(rowid, body) VALUES (new.rowid, new.body); END;
            CREATE TRIGGER index_old AFTER DELETE ON messages WHEN {rows.replace("seq", "old.seq")}
                BEGIN {remove}; END;"""
    site.application(script)


def entries(database):
    """What the index holds: (message id, position, term). A stale entry has no id."""
    with database.connect() as db:
        db.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, search, instance)")
        return set(db.execute("""SELECT messages.id, offset, term
                                 FROM terms LEFT JOIN messages ON messages.rowid = doc"""))


def assert_in_step(site, against_content=True):
    """The index holds what the twin's does for the rows in the root, and nothing else."""
    site.root.run("INSERT INTO search(search, rank) "
                  f"VALUES ('integrity-check', {int(against_content)})")
    present = set(site.root.column("SELECT id FROM messages"))
    assert entries(site.root) == {entry for entry in entries(site.twin) if entry[0] in present}


@pytest.fixture
def small(site):
    chat.create(site, {"a": 40, "b": 20, "live": 10}, live=["live"])


@pytest.mark.parametrize("options, by_triggers, rows", [
    (EXTERNAL, True, "true"), (EXTERNAL, False, "true"), (EXTERNAL, True, SOME),
    (EXTERNAL, False, SOME), (CONTENTLESS, True, "true"), (ORDINARY, True, "true"),
], ids=["external by triggers", "external by hand", "external by triggers, some rows",
        "external by hand, some rows", "contentless by triggers", "ordinary by triggers"])
def test_the_index_follows_the_rows(site, small, options, by_triggers, rows):
    index(site, options, by_triggers, rows)
    assert site.drain()["sessions"] == 2
    assert_in_step(site, rows != SOME)
    site.assert_restores()
    assert_in_step(site, rows != SOME)


@pytest.mark.parametrize("options", [CONTENTLESS, ORDINARY], ids=["contentless", "ordinary"])
def test_an_index_with_no_declared_tie_to_the_rows_is_right_again_after_a_restore(
        site, small, options):
    # Whichever session has the highest rowid stays, since the index holds rowids.
    site.application("INSERT INTO messages VALUES ('newest', 'live', 10, 'amber')")
    index(site, options, by_triggers=False)
    assert site.drain()["sessions"] == 2
    site.assert_restores()
    assert_in_step(site)


def test_rows_that_an_index_kept_by_triggers_never_saw_do_not_corrupt_it(site, small):
    index(site, EXTERNAL, by_triggers=True)
    site.application("INSERT INTO search(search) VALUES ('delete-all');"
                     "INSERT INTO search(rowid, body) SELECT rowid, body FROM messages "
                     "WHERE session_id != 'a'")
    assert site.drain()["sessions"] == 2
    assert_in_step(site)


def test_a_trigger_that_keeps_the_index_and_also_audits_audits_no_move(site, small):
    index(site, EXTERNAL, by_triggers=False)
    site.application("""
        CREATE TABLE audit(id);
        CREATE TRIGGER both AFTER DELETE ON messages BEGIN
            INSERT INTO search(search, rowid, body) VALUES ('delete', old.rowid, old.body);
            INSERT INTO audit VALUES (old.id);
        END""")
    assert site.drain()["sessions"] == 2
    assert_in_step(site)
    site.assert_restores()


@pytest.mark.parametrize("by_triggers", [True, False], ids=["by triggers", "by hand"])
def test_rows_restored_under_new_rowids_are_indexed_under_them(site, by_triggers):
    chat.create(site, {"a": 40, "live": 0}, live=["live"])
    index(site, EXTERNAL, by_triggers)
    site.drain()
    by_hand = "INSERT INTO search(rowid, body) VALUES (last_insert_rowid(), 'newer')"
    site.application("INSERT INTO messages VALUES ('new', 'live', 0, 'newer');"
                     + ("" if by_triggers else by_hand))
    site.assert_restores()
    assert_in_step(site)


@pytest.mark.parametrize("stage", ["purging", "restoring"])
def test_the_index_is_sound_when_a_move_is_killed(site, stage):
    chat.create(site, stages.SIZES, live=["live"], parts=0)
    index(site, EXTERNAL, by_triggers=False)
    stages.reach(site, stage)
    assert_in_step(site)
    site.assert_restores()
    assert_in_step(site)


def test_compact_keeps_an_index_keyed_by_rowid_sound(site, small):
    chat.strip_keys(site)
    index(site, EXTERNAL, by_triggers=True)
    site.drain()
    site.run("compact")
    assert_in_step(site)
    site.assert_restores()
    assert_in_step(site)


def test_rows_that_a_contentless_index_never_had_are_not_removed_from_it(site, small):
    index(site, CONTENTLESS, by_triggers=True)
    site.application("INSERT INTO search(search) VALUES ('delete-all')")
    site.application("""INSERT INTO search(rowid, body)
                        SELECT rowid, body FROM messages WHERE session_id = 'live'""")
    ranks = "SELECT rowid, rank FROM search WHERE search MATCH 'amber' ORDER BY rowid"
    site.drain()
    assert site.root.rows(ranks) == site.twin.rows(ranks) != []
    site.assert_restores()
    assert_in_step(site, against_content=False)


def test_an_update_through_the_api_is_left_to_the_update_trigger(site, small):
    index(site, EXTERNAL, by_triggers=False)
    site.application("""CREATE TRIGGER reindex AFTER UPDATE ON messages BEGIN
        INSERT INTO search(search, rowid, body) VALUES ('delete', old.rowid, old.body);
        INSERT INTO search(rowid, body) VALUES (new.rowid, new.body); END""")
    serve(site).write("live", mutation("update", "messages", where={"seq": 1}, body="new words"))
    site.twin.run("UPDATE messages SET body = 'new words' WHERE session_id = 'live' AND seq = 1")
    assert_in_step(site)


def test_a_trigger_that_scans_a_large_index_for_each_row_is_a_blocker(site, small):
    site.application("""
        CREATE VIRTUAL TABLE search USING fts5(id UNINDEXED, body);
        INSERT INTO search SELECT id, body FROM messages;
        CREATE TRIGGER add_text AFTER INSERT ON messages
            BEGIN INSERT INTO search VALUES (new.id, new.body); END;
        CREATE TRIGGER drop_text AFTER DELETE ON messages
            BEGIN DELETE FROM search WHERE id = old.id; END;""")
    site.configure(storage={"max_unindexed_rows": 10})
    assert "drop_text scans all of search" in site.refused("sweep")
