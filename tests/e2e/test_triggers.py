"""A move is not a delete: the application's triggers and cascades stay out of it."""
import pytest

from support import chat

TRIGGERS = """
    CREATE TABLE audit(what TEXT, id TEXT);
    CREATE TABLE totals AS SELECT count(*) AS messages FROM messages;
    CREATE TRIGGER audit_insert AFTER INSERT ON messages
        BEGIN INSERT INTO audit VALUES ('insert', new.id); END;
    CREATE TRIGGER audit_delete BEFORE DELETE ON parts
        BEGIN INSERT INTO audit VALUES ('delete', old.id); END;
    CREATE TRIGGER count_up AFTER INSERT ON messages
        BEGIN UPDATE totals SET messages = messages + 1; END;
    CREATE TRIGGER count_down AFTER DELETE ON messages
        BEGIN UPDATE totals SET messages = messages - 1; END;
    CREATE TRIGGER touch AFTER DELETE ON messages
        BEGIN UPDATE sessions SET title = 'touched' WHERE id = old.session_id; END;
    CREATE TRIGGER append_only BEFORE DELETE ON messages
        BEGIN SELECT RAISE(ABORT, 'messages are never deleted'); END;"""


@pytest.fixture(autouse=True)
def database(site):
    chat.create(site, {"a": 9, "b": 5, "live": 2}, live=["live"])


def test_triggers_fire_neither_on_purge_nor_on_restore(site):
    site.application(TRIGGERS)
    assert site.drain()["sessions"] == 2
    assert (site.root.count("audit"), site.root.column("SELECT * FROM totals")) == (0, [16])
    site.application(chat.insert("live"))
    site.assert_restores()


def test_triggers_that_the_config_names_do_fire(site):
    site.application(TRIGGERS)
    site.project["fire_triggers"] = ["count_up", "COUNT_DOWN"]
    site.configure()
    site.drain()
    assert (site.root.count("audit"), site.root.column("SELECT * FROM totals")) == (0, [2])
    site.assert_restores()


@pytest.mark.parametrize("statement", [
    "DELETE FROM parts WHERE message_id = old.id", "UPDATE OR IGNORE messages SET seq = seq - 1",
    "REPLACE INTO Parts VALUES (old.id, NULL, NULL)"])
def test_a_named_trigger_may_not_write_to_a_moved_table(site, statement):
    site.application(f"CREATE TRIGGER tidy AFTER DELETE ON messages BEGIN {statement}; END")
    site.project["fire_triggers"] = ["tidy"]
    site.configure()
    with site.unchanged():
        assert "tidy would change rows" in site.refused("sweep", status=2)


def archive_with_a_trigger_that_notes_sessions(site, insert):
    site.application(f"""
        CREATE TABLE seen(id TEXT PRIMARY KEY);
        INSERT INTO seen SELECT id FROM sessions;
        CREATE TRIGGER note AFTER INSERT ON messages
            BEGIN {insert} INTO seen VALUES (new.session_id); END""")
    site.project["fire_triggers"] = ["note"]
    site.configure()
    site.run("archive", "a")


def test_a_named_trigger_keeps_its_conflict_clause(site):
    archive_with_a_trigger_that_notes_sessions(site, "INSERT OR IGNORE")
    site.assert_restores()


def test_a_clash_inside_a_named_trigger_leaves_no_row_out(site):
    archive_with_a_trigger_that_notes_sessions(site, "INSERT")
    assert "a trigger on messages" in site.refused("restore", "a", "--on-conflict", "keep-root")
    site.project["fire_triggers"] = []
    site.configure()
    site.assert_restores()


def test_naming_a_trigger_that_does_not_exist_is_an_error(site):
    site.project["fire_triggers"] = ["count_sideways"]
    site.configure()
    with site.unchanged():
        assert "count_sideways" in site.refused("sweep", status=2)


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL", "NO ACTION"])
@pytest.mark.parametrize("table, row", [
    ("messages", "SELECT min(id) FROM messages WHERE session_id = 'a'"),
    ("parts", "SELECT min(id) || '.0' FROM messages WHERE session_id = 'a'"),
], ids=["messages", "parts"])
def test_a_foreign_key_from_an_unmoved_table_blocks_just_that_session(site, table, row, action):
    site.application(f"""
        CREATE TABLE pins(target TEXT REFERENCES {table} ON DELETE {action});
        INSERT INTO pins {row}""")
    report, summary = site.json("sweep", "--until-drained")
    assert (report["session"], report["failure"]["reason"]) == (["a"], "SESSION_REFERENCED")
    assert "pins" in report["failure"]["message"]
    assert (summary["blocked_sessions"], summary["failed_sessions"]) == (1, 0)
    assert site.archived() == {"b"}
    site.root.assert_sound()
    site.assert_restores()


def test_a_foreign_key_from_another_session_never_dangles(site):
    site.application("""
        ALTER TABLE messages ADD COLUMN reply_to TEXT REFERENCES messages(id) ON DELETE CASCADE;
        UPDATE messages SET reply_to = (SELECT min(id) FROM messages WHERE session_id = 'a')
            WHERE session_id = 'live';
        UPDATE messages SET reply_to = (SELECT max(id) FROM messages WHERE session_id = 'b')
            WHERE session_id = 'b'""")
    site.drain()
    assert site.archived() == {"b"}
    site.root.assert_sound()
    site.assert_restores()
