"""What each verb does, prints and exits with."""
import json
import os
import pty
from contextlib import suppress

import pytest

from support import chat
from support.site import Site

VERBS = """demo serve init check sweep archive restore rehome abandon freeze unfreeze status
    migrations locate read sessions write delete export verify compact detach project""".split()


@pytest.fixture(autouse=True)
def database(site):
    chat.create(site, {"a": 30, "b": 20, "live": 10}, live=["live"])


def test_help_lists_every_verb(site):
    assert set(VERBS) <= set(site.run("--help").stdout.split())


def test_demo_needs_no_config_and_leaves_the_users_files_alone(site):
    site.config_file.unlink()
    with site.unchanged():
        assert site.run("demo").stdout


def test_archive_moves_one_session_and_keeps_its_anchor(site):
    summary = site.json("archive", "a")[-1]
    assert (summary["sessions"], summary["rows"]) == (1, 60)
    assert chat.sessions_with_messages(site.root) == {"b", "live"}
    assert (site.root.count("sessions"), site.root.count("parts")) == (3, 30)
    assert site.root.count("coldshard_archived") == 1
    [location] = site.json("locate", "a")
    assert location["session"] == ["a"]
    assert (location["tier"], location["shard"], location["rows"]) == ("archive", "shard-1", 60)
    assert site.tier("b") == "root"
    site.assert_restores()
    assert site.root.count("coldshard_archived") == 0


def test_archive_and_restore_can_be_repeated(site):
    for verb, tier in [("restore", "root"), ("archive", "archive"), ("archive", "archive"),
                       ("restore", "root"), ("restore", "root")]:
        site.run(verb, "a")
        assert site.tier("a") == tier
    site.assert_matches_twin()
    assert len(site.json("migrations", "--all")) == 2


def test_each_archive_is_a_new_generation(site):
    generations = []
    for n in range(3):
        site.run("archive", "a")
        generations += [site.json("locate", "a")[0]["generation"]]
        site.run("restore", "a")
        site.application(chat.insert("a", f"new{n}"))
    assert generations == sorted(set(generations))
    site.run("archive", "a")
    site.assert_restores()


def test_an_unfinished_session_is_archived_only_by_force(site):
    assert "--force" in site.refused("archive", "live")
    site.assert_matches_twin()
    site.run("archive", "live", "--force")
    assert site.tier("live") == "archive"
    site.assert_restores()


def test_migrations_lists_closed_moves_on_request_newest_first(site):
    site.run("archive", "a")
    site.run("restore", "a")
    assert site.json("migrations") == []
    assert [(m["session"], m["direction"], m["state"]) for m in site.json("migrations", "--all")
            ] == [(["a"], "restore", "purged"), (["a"], "archive", "purged")]


def test_status_counts_what_was_archived(site):
    site.drain()
    status = site.status()
    assert (status["archived_sessions"], status["archived_rows"]) == (2, 100)
    assert 0 < status["stored_bytes"] < status["archived_bytes"]
    assert (status["backlog_sessions"], status["drained_rows"]) == (0, 100)
    assert [(shard["name"], shard["sessions"]) for shard in status["shards"]] == [("shard-1", 2)]
    assert "shard-1" in site.run("status").stdout


def test_freeze_stops_archiving_but_not_restoring(site):
    site.run("archive", "a")
    site.run("freeze", "--reason", "schema work")
    status = site.status()
    assert (status["frozen"], status["frozen_reason"]) == (True, "schema work")
    assert "unfreeze" in site.refused("archive", "b")
    assert "unfreeze" in site.refused("sweep", "--until-drained")
    assert site.archived() == {"a"}
    site.assert_restores()
    site.run("unfreeze")
    assert site.drain()["sessions"] == 2


@pytest.mark.parametrize("tier", ["root", "archive"])
def test_read_prints_rows_from_either_tier(site, tier):
    if tier == "archive":
        site.run("archive", "a")
    lines = site.json("read", "a")
    assert [line["table"] for line in lines] == ["sessions"] + ["messages"] * 30 + ["parts"] * 30
    expected = site.twin.rows("SELECT * FROM messages WHERE session_id = 'a' ORDER BY rowid DESC")
    assert [line["columns"] for line in site.json("read", "a", "--table", "messages",
                                                  "--newest-first")
            ] == [dict(zip(["id", "session_id", "seq", "body"], row)) for row in expected]


def test_read_keeps_control_characters_off_the_terminal(site):
    site.application("UPDATE messages SET body = char(27) || '[2Jcleared'")
    text = site.run("read", "a").stdout
    assert "cleared" in text and "\x1b" not in text


def test_write_applies_json_lines_to_an_archived_session(site):
    site.run("archive", "a")
    site.run("write", "a", stdin="\n".join(map(json.dumps, [
        {"op": "insert", "table": "messages", "values": {"id": "new", "seq": -1}},
        {"op": "update", "table": "messages", "values": {"body": "edited"}, "where": {"seq": 3}},
        {"op": "delete", "table": "messages", "where": {"seq": 4}}])))
    site.twin.run(chat.insert("a") + """
        UPDATE messages SET body = 'edited' WHERE session_id = 'a' AND seq = 3;
        DELETE FROM messages WHERE session_id = 'a' AND seq = 4""")
    site.assert_matches_twin()


def test_delete_removes_a_session_from_either_tier(site):
    site.run("archive", "a")
    site.run("delete", "a")
    site.run("delete", "b")
    assert [line["session"] for line in site.json("sessions")] == [["live"]]
    site.twin.run("DELETE FROM sessions WHERE id != 'live'")
    site.assert_restores()


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(site):
    assert "\r" not in site.run("archive", "a").stderr
    terminal, childs_end = pty.openpty()
    process = site.start("sweep", "--until-drained", stderr=childs_end, env={"TERM": "xterm"})
    os.close(childs_end)
    shown = b""
    with suppress(OSError):  # How a terminal says that its other end has closed.
        while piece := os.read(terminal, 4096):
            shown += piece
    os.close(terminal)
    assert b"rows" in shown
    assert "40 rows" in process.finish().stdout


def test_commands_work_where_the_path_is_too_long_for_a_socket(tmp_path):
    with Site(tmp_path / ("deep" * 30) / "site") as site:
        chat.create(site, {"a": 3})
        assert site.drain()["sessions"] == 1
        site.assert_restores()


def test_sweeps_started_together_lose_nothing(site):
    for process in [site.start("sweep", "--until-drained") for _ in range(3)]:
        process.finish(status=(0, 1))
    site.drain()
    assert site.archived() == {"a", "b"}
    site.assert_restores()
