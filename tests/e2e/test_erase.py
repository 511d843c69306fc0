"""An erased session is gone from every tier, and its bytes from the data directory."""
import pytest

from support import chat, stages
from support.damage import flip_a_bit, remove
from support.oracle import Database

KEY = "victim-7f3a"
WORD = "qzxjvkwpyfb"


def holders(folder, needles):
    return [path.name for path in folder.rglob("*")
            if path.is_file() and any(needle in path.read_bytes() for needle in needles)]


def create(site):
    chat.create(site, chat.many(40, 20) | {KEY: 200})
    site.application(f"UPDATE messages SET body = body || ' {WORD}' WHERE session_id = '{KEY}'")
    site.configure(shards=[{"name": "left"}, {"name": "right"}])


def forget(site, session):
    site.twin.run(f"DELETE FROM sessions WHERE id = '{session}'")


@pytest.mark.parametrize("history", ["archived", "restored", "collected", "deleted", "damaged"])
def test_no_byte_is_left_while_the_service_runs(site, history):
    create(site)
    site.configure(gc={"grace": "0s"})
    site.serve()
    site.run("archive", KEY)
    # An index stores a word without the start that it shares with the one before.
    needles = [KEY.encode(), WORD[2:].encode(),
               site.shard("left").value("SELECT substr(data, 200, 32) FROM chunks")]
    assert all(holders(site.data_dir, [needle]) for needle in needles)
    site.run("rehome", KEY, "--to", "right")
    site.drain()
    site.run("restore", KEY)
    if history == "collected":
        site.run("gc")
    elif history != "restored":
        site.run("archive", KEY)
    if history == "deleted":
        site.root.run(f"DELETE FROM sessions WHERE id = '{KEY}'")
    elif history == "damaged":
        flip_a_bit(site.shard(site.json("locate", KEY)[0]["shard"]))
    erased = site.json("erase", KEY)[0]
    assert erased["copies"] == {"collected": 0, "restored": 2}.get(history, 3)
    assert holders(site.data_dir, needles) == []
    site.refused("read", KEY)
    site.run("verify")
    site.run("compact")
    assert holders(site.folder, needles) == []
    forget(site, KEY)
    site.assert_restores()


def test_a_session_that_never_left_is_overwritten_in_the_root(site):
    create(site)
    site.root.run("VACUUM")
    site.serve()
    assert site.json("erase", KEY)[0] == {"root_rows": 401, "copies": 0}
    assert holders(site.folder, [WORD.encode()]) == []
    assert site.json("erase", KEY)[0] == {"root_rows": 0, "copies": 0}
    forget(site, KEY)
    site.assert_matches_twin()


@pytest.mark.parametrize("stage", stages.ALL)
def test_it_works_at_any_stage_of_a_move(site, stage):
    stages.create(site, stage, reference="REFERENCES sessions(id) ON DELETE RESTRICT")
    site.run("erase", "big")
    assert site.shard().count("copies") == 1
    site.twin.run("DELETE FROM messages WHERE session_id = 'big'")
    forget(site, "big")
    site.assert_restores()


def test_strays_whose_parents_are_archived_go_too(site):
    chat.create(site, {"a": 3, "b": 3})
    site.drain()
    site.drop_fences()
    parent = site.twin.value("SELECT id FROM messages WHERE session_id = 'a'")
    site.root.run(f"""PRAGMA foreign_keys = OFF;
                      INSERT INTO parts VALUES ('stray', '{parent}', x''); {chat.insert('a')}""")
    site.run("erase", "a")
    forget(site, "a")
    site.assert_restores()


def test_a_shard_out_of_reach_fails_it_until_it_is_back(site):
    create(site)
    site.run("archive", KEY)
    site.run("rehome", KEY, "--to", "right")
    aside = Database(site.folder / "aside.db")
    site.shard("left").copy_to(aside)
    remove(site.shard("left").path)
    assert "left" in site.refused("erase", KEY)
    aside.path.rename(site.shard("left").path)
    assert site.json("erase", KEY)[0]["copies"] == 2


@pytest.mark.both_journals
def test_copies_made_under_another_letter_case_of_the_key_are_erased(site):
    site.root.run("""
        CREATE TABLE sessions(id TEXT COLLATE NOCASE PRIMARY KEY, ended_at);
        CREATE TABLE messages(session_id TEXT COLLATE NOCASE, body);
        INSERT INTO sessions VALUES ('Heron', 1), ('Herons', 1);
        INSERT INTO messages VALUES ('Heron', 'private'), ('Herons', 'kept');""")
    site.adopt([{"name": "messages", "session_key": ["session_id"]}])
    site.drain()
    site.run("restore", "--all")
    site.root.run("UPDATE sessions SET id = 'HERON' WHERE id = 'heron'")
    site.run("archive", "heron")
    assert site.json("erase", "heron")[0]["copies"] == 2
    assert site.shard().count("copies") == 1
    assert {line["session"][0] for line in site.json("migrations", "--all")} == {"Herons"}
