"""Names, ids and keys that come to mean something else while a session is archived."""
import pytest

from support import chat, stages
from support.api import cells, fails, key, mutation, serve

MESSAGES = [{"name": "messages", "session_key": ["session_id"]}]


@pytest.fixture
def numbered(site):
    """Session 2, which has the highest id, is archived."""
    site.root.run("""
        CREATE TABLE sessions(id INTEGER PRIMARY KEY, owner, ended_at);
        CREATE TABLE messages(
            id TEXT PRIMARY KEY, session_id INT REFERENCES sessions ON DELETE CASCADE, body);
        INSERT INTO sessions VALUES (1, 'first', NULL), (2, 'second', 1);
        INSERT INTO messages VALUES ('k', 2, 'private');""")
    site.adopt(MESSAGES)
    site.run("archive", "2")


@pytest.fixture
def archived(site):
    chat.create(site, {"a": 5, "live": 2}, live=["live"])
    site.run("archive", "a")


def bodies(site, session):
    return [line["columns"]["body"] for line in site.json("read", session, "--table", "messages")]


def test_a_new_session_that_is_given_a_deleted_id_inherits_nothing(site, numbered):
    site.application("""DELETE FROM sessions WHERE id = 2;
                        INSERT INTO sessions(owner) VALUES ('third');
                        INSERT INTO messages VALUES ('n', 2, 'mine');""")
    assert bodies(site, "2") == ["mine"]
    assert site.root.count("coldshard_archived") == 0
    site.drain()
    assert site.tier("2") == "root"
    site.assert_restores()


def test_an_anchor_put_back_under_its_id_gets_its_rows(site, numbered):
    site.root.run("DELETE FROM sessions WHERE id = 2")
    site.root.run("INSERT INTO sessions VALUES (2, 'second', 1)")
    assert bodies(site, "2") == ["private"]


def test_a_write_can_reuse_the_key_of_a_deleted_session(site, numbered):
    site.root.run("DELETE FROM sessions WHERE id = 2")
    serve(site).write("2", mutation("insert", "sessions", owner="third"))
    assert bodies(site, "2") == []


def test_a_key_whose_type_changes_still_finds_its_copy(site, numbered):
    site.application("""
        PRAGMA foreign_keys = OFF;
        CREATE TABLE rebuilt(id TEXT PRIMARY KEY, owner, ended_at);
        INSERT INTO rebuilt SELECT * FROM sessions;
        DROP TABLE sessions;
        ALTER TABLE rebuilt RENAME TO sessions;""")
    site.drain()
    assert (site.tier("2"), bodies(site, "2")) == ("archive", ["private"])
    site.run("restore", "2")
    site.assert_matches_twin()


def test_a_column_name_that_is_reused_is_not_guessed_at(site, archived):
    site.application("""ALTER TABLE messages RENAME body TO old_body;
                        ALTER TABLE messages ADD body TEXT""")
    assert "messages.body" in site.refused("restore", "a")
    site.table("messages")["renamed_columns"] = {"body": "old_body"}
    site.configure()
    site.assert_restores()


def test_a_renamed_table_is_refused_until_the_config_says_so(site, archived):
    site.application("ALTER TABLE parts RENAME TO pieces")
    site.table("parts")["name"] = "pieces"
    site.configure()
    assert "renamed_from" in site.refused("read", "a")
    site.table("pieces")["renamed_from"] = ["parts"]
    site.configure()
    assert len(site.json("read", "a", "--table", "pieces")) == 5
    site.assert_restores()


def test_a_child_table_that_joins_later_is_reconciled(site):
    chat.create(site, {"a": 5, "live": 2}, live=["live"])
    site.application("""CREATE TABLE notes(message_id TEXT, text);
                        INSERT INTO notes SELECT id, 'note' FROM messages""")
    site.run("archive", "a")
    site.project["tables"].append(
        {"name": "notes", "parent": "messages", "parent_key": {"message_id": "id"}})
    site.configure()
    site.drain()
    assert site.root.count("notes") == 2
    site.assert_restores()


def test_rowids_that_a_hand_kept_index_holds_are_not_handed_out_again(site):
    chat.create(site, {"a": 5})
    site.application("""CREATE VIRTUAL TABLE search USING fts5(body);
                        INSERT INTO search(rowid, body) SELECT rowid, body FROM messages""")
    assert "highest id" in site.refused("archive", "a")


def test_a_page_token_does_not_follow_a_row_that_the_application_replaced(site):
    chat.create(site, {"a": 10}, parts=0)
    api = serve(site)
    first = api.ReadRows(key=key("a"), table="messages", page_size=3)
    site.application("REPLACE INTO messages SELECT * FROM messages WHERE seq = 2")
    rest = api.read("a", "messages", page_token=first.next_page_token)
    assert cells(first.page)[:2] + rest == chat.session_rows(site.twin, "a")["messages"]


def test_a_delete_that_meets_a_conflict_leaves_every_row(site, archived):
    taken = site.twin.value("SELECT id FROM messages WHERE session_id = 'a'")
    site.root.run(f"INSERT INTO messages(id, session_id) VALUES ('{taken}', 'live')")
    api = serve(site)
    with fails("FAILED_PRECONDITION", "RESTORE_CONFLICT"):
        api.DeleteSession(key=key("a"), request_id="one")
    assert api.read("a", "messages") == chat.session_rows(site.twin, "a")["messages"]


def test_one_session_on_which_the_expression_fails_blocks_only_itself(site):
    chat.create(site, {"a": 3, "b": 3, "c": 3})
    site.application("UPDATE sessions SET title = iif(id = 'b', '{', '{\"at\": 1}')")
    site.project["sessions"]["finished_at_ms"] = "json_extract(title, '$.at')"
    site.configure()
    blocked, summary = site.json("sweep", "--until-drained")
    assert blocked["session"] == ["b"] and "malformed JSON" in blocked["failure"]["message"]
    assert (summary["sessions"], site.archived()) == (2, {"a", "c"})


def test_a_session_is_not_trapped_by_the_loss_of_the_shard_it_was_going_to(site):
    stages.create(site, "sealed")
    for file in site.shard().path.parent.iterdir():
        file.unlink()
    site.run("abandon", site.json("migrations")[0]["id"], "--reason", "the disk is gone")
    assert site.json("migrations") == []


def test_a_text_key_is_never_taken_for_the_number_that_it_spells(site):
    chat.create(site, {"007": 2, "7": 2})
    site.drain()
    site.run("erase", "007")
    site.run("erase", "007", status=(0, 1))
    assert site.archived() == {"7"}
    site.refused("locate", "07")


def test_an_erasure_refuses_a_key_that_names_two_sessions(site):
    site.root.run("""CREATE TABLE sessions(id PRIMARY KEY, ended_at);
                     CREATE TABLE messages(session_id, body);
                     INSERT INTO sessions VALUES (5, 1), ('5', 1)""")
    site.adopt(MESSAGES)
    site.refused("erase", "5", status=2)
    site.assert_matches_twin()


def test_guarding_ids_does_not_end_a_deleted_session_early(site):
    site.root.run("""
        CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at);
        CREATE TABLE messages(
            id INTEGER PRIMARY KEY, session_id TEXT REFERENCES sessions ON DELETE CASCADE, body);
        INSERT INTO sessions VALUES ('a', 1), ('live', NULL);
        INSERT INTO messages VALUES (1, 'a', 'kept'), (2, 'live', 'gone');""")
    site.adopt(MESSAGES)
    site.drain()
    site.root.run("DELETE FROM sessions")
    site.drain()
    site.root.run("INSERT INTO sessions VALUES ('a', 1)")
    assert bodies(site, "a") == ["kept"]


def test_a_cascade_that_is_added_later_starts_the_grace_period(site):
    chat.create(site, {"a": 2, "b": 2}, reference="")
    site.drain()
    site.root.run(f"""
        DELETE FROM sessions WHERE id = 'a';
        UPDATE coldshard_sessions SET anchor_deleted_at_ms = 1 WHERE anchor_deleted_at_ms;
        DROP TABLE messages;
        CREATE TABLE messages(id TEXT PRIMARY KEY, session_id TEXT {chat.CASCADE}, seq, body);""")
    site.run("gc")
    assert site.status()["archived_sessions"] == 2


def test_a_rewound_journal_cannot_remove_the_shard_that_has_the_only_copy(site):
    chat.create(site, {"a": 2})
    site.configure(shards=[{"name": "left"}, {"name": "right"}])
    site.run("shard", "drain", "right")
    site.run("archive", "a")
    site.run("shard", "add", "right")
    journal = site.data_dir / "journal.db"
    earlier = journal.read_bytes()
    site.run("rehome", "a", "--to", "right")
    journal.write_bytes(earlier)
    assert "journal" in site.refused("shard", "remove", "right", "--force")
