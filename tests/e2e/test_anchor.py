"""The anchor row stays the application's, at every stage of a move."""
import sqlite3

import pytest

from support import chat, stages

DELETE = "DELETE FROM sessions WHERE id = 'big'"


@pytest.mark.parametrize("stage", stages.ALL)
def test_its_other_columns_can_be_updated(site, stage):
    stages.create(site, stage)
    site.application("UPDATE sessions SET id = id, title = 'renamed' WHERE id = 'big'")
    assert site.json("read", "big", "--table", "sessions")[0]["columns"]["title"] == "renamed"
    site.drain()
    site.assert_restores()


def test_a_session_reopened_before_finalize_stays_in_the_root(site):
    stages.create(site, "sealed")
    site.application("UPDATE sessions SET ended_at = NULL WHERE id = 'big'")
    site.drain()
    assert site.archived() == {"small"}
    site.assert_restores()


def test_an_archived_sessions_key_cannot_be_changed(site):
    chat.create(site, {"a": 3}, reference="REFERENCES sessions(id) ON UPDATE CASCADE")
    site.drain()
    with pytest.raises(sqlite3.IntegrityError, match="coldshard restore"):
        site.root.run("UPDATE sessions SET id = 'b'")
    site.assert_restores()


@pytest.mark.parametrize("stage", stages.ALL)
def test_deleting_it_under_cascade_ends_the_session(site, stage):
    stages.create(site, stage)
    site.application(DELETE)
    site.refused("read", "big")
    site.drain()
    assert [line["session"] for line in site.json("sessions")] == [["live"], ["small"]]
    assert site.json("migrations") == []
    site.assert_matches_twin(site.export("--all"))
    site.assert_restores()


def test_a_deletion_while_the_fence_was_missing_is_noticed(site):
    chat.create(site, {"big": 3, "other": 3})
    site.drain()
    site.drop_fences()
    site.application(DELETE)
    site.drain()
    site.refused("read", "big")
    # A rebuild that lost the anchor looks just the same, so the rows are not dropped unasked.
    assert "did not see it deleted" in site.refused("restore", "--all")
    site.run("restore", "--all", "--on-conflict", "keep-root")
    site.assert_restores()


@pytest.mark.parametrize("action", ["RESTRICT", "NO ACTION"])
@pytest.mark.parametrize("stage", ["purging", "archived"])
def test_deleting_it_is_refused_where_the_foreign_key_would_refuse(site, stage, action):
    stages.create(site, stage, reference=f"REFERENCES sessions(id) ON DELETE {action}")
    with pytest.raises(sqlite3.IntegrityError):
        site.root.run(DELETE)
    site.assert_restores()


@pytest.mark.parametrize("stage", ["purging", "archived"])
def test_deleting_it_with_no_foreign_key_keeps_and_reports_the_copy(site, stage):
    stages.create(site, stage, reference="")
    site.application(DELETE)
    site.drain()
    assert site.status()["anchorless_sessions"] == 1
    site.assert_restores()


@pytest.mark.parametrize("stage", stages.AFTER_FINALIZE)
@pytest.mark.parametrize("script", [
    "REPLACE INTO sessions VALUES ('big', 'back', 1)",
    "PRAGMA recursive_triggers = ON; REPLACE INTO sessions VALUES ('big', 'back', 1)",
    DELETE + "; INSERT INTO sessions VALUES ('big', 'back', 1)",
], ids=["replace", "replace with recursive triggers", "delete and insert"])
def test_an_anchor_that_returns_cancels_the_deletion(site, stage, script):
    stages.create(site, stage)
    site.root.run(script)
    site.twin.run("UPDATE sessions SET title = 'back', ended_at = 1 WHERE id = 'big'")
    site.drain()
    site.assert_restores()
