"""Abandon unwinds a move that has not passed the point of no return, and no other."""
import pytest

from support import chat, stages
from support.api import fails, key, serve


def open_migration(site):
    [migration] = site.json("migrations")
    return migration["id"]


@pytest.mark.parametrize("stage", stages.BEFORE_FINALIZE)
def test_an_abandoned_archive_leaves_the_session_in_the_root(site, stage):
    stages.create(site, stage)
    migration = open_migration(site)
    for _ in range(2):
        site.run("abandon", migration, "--reason", "wrong shard")
    closed = site.json("migrations", "--all")[0]
    assert (closed["state"], closed["outcome"]) == ("abandoned", "operator_abandoned")
    assert "wrong shard" in closed["error"]
    assert chat.session_rows(site.root, "big") == chat.session_rows(site.twin, "big")
    assert site.shard().value("SELECT count(DISTINCT copy) FROM chunks") == 1
    assert not site.status()["breaker_open"]
    assert site.drain()["sessions"] == 1
    site.assert_restores()


def test_an_abandoned_restore_takes_back_only_its_own_rows(site):
    stages.create(site, "restoring")
    site.run("abandon", open_migration(site), "--reason", "no room")
    assert chat.sessions_with_messages(site.root) == {"live"}
    assert site.tier("big") == "archive"
    site.assert_restores()


def test_a_finalized_move_cannot_be_abandoned(site):
    stages.create(site, "purging")
    assert "coldshard restore" in site.refused("abandon", open_migration(site), "--reason", "oops")
    site.drain()
    assert chat.sessions_with_messages(site.root) == {"live"}
    site.assert_restores()


def test_abandon_needs_a_reason_and_yields_to_a_live_lease(site):
    chat.create(site, {"a": 3, "b": 3})
    api = serve(site)
    api.finish("Archive", key=key("a"))
    with site.shard().connect() as shard:
        shard.execute("BEGIN IMMEDIATE")
        archive = api.Archive(key=key("b"))
        migration = stages.wait_for_state(api, "PREPARED", "COPYING")
        with fails("INVALID_ARGUMENT", "BAD_REQUEST"):
            api.Abandon(migration_id=migration.id)
        with fails("ABORTED", "LEASE_HELD"):
            api.Abandon(migration_id=migration.id, reason="impatient")
    assert list(archive)[-1].update.summary.sessions == 1
    site.assert_restores()
