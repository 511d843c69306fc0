"""Leaves a move stopped at a chosen stage, from outside: with SQLite's locks, and SIGKILL.

The site is a chat database made from SIZES. Session "big" is the one that moves, "small" is
archived already, and "live" stays.
"""
import shutil

from coldshard.v1 import admin_pb2

from support import chat
from support.api import Api, key
from support.wait import wait_for

SIZES = {"big": 3000, "small": 5, "live": 40}
BEFORE_FINALIZE = ["prepared", "sealed"]
AFTER_FINALIZE = ["purging", "archived", "restoring"]
ALL = BEFORE_FINALIZE + AFTER_FINALIZE
SHORT_BATCHES = {"lock_time": "1ms", "quiet_lock_time": "1ms", "page_rows": 64, "chunk_rows": 128}


def create(site, stage, **chat_options):
    chat.create(site, SIZES, live=["live"], **chat_options)
    reach(site, stage)


def reach(site, stage, table="messages"):
    """A purge or a restore is stopped when it is part of the way through `table`."""
    site.run("archive", "small")
    if stage in BEFORE_FINALIZE:
        _kill_before_finalize(site, stage)
    elif stage == "purging":
        _kill_half_way(site, "archive", table)
    else:
        site.run("archive", "big")
        if stage == "restoring":
            _kill_half_way(site, "restore", table)


def wait_for_state(api, *names):
    """Returns the first open migration that is in one of these states."""
    states = [admin_pb2.MigrationState.Value(f"MIGRATION_STATE_{name}") for name in names]
    return wait_for(
        lambda: next((m for m in api.ListMigrations().migrations if m.state in states), None),
        f"a migration in {names}")


def _kill_before_finalize(site, stage):
    server = site.serve()
    api = Api(site)
    with site.shard().connect() as shard, site.root.connect() as root:
        # The shard's lock holds the move back after prepare, and the root's before finalize.
        shard.execute("BEGIN IMMEDIATE")
        call = api.Archive(key=key("big"))
        wait_for_state(api, "PREPARED", "COPYING")
        if stage == "sealed":
            root.execute("BEGIN IMMEDIATE")
            shard.execute("ROLLBACK")
            wait_for_state(api, "SEALED")
        server.kill()
        call.cancel()


def _kill_half_way(site, verb, table):
    """Kills `verb` while the root holds part of "big". A kill that comes late is tried again."""
    def half_way():
        return 0 < site.root.count(table) - SIZES["live"] < SIZES["big"]

    saved = shutil.copytree(site.folder, site.folder.with_suffix(f".before-{verb}"))
    env = {f"COLDSHARD_STORAGE_{name.upper()}": str(v) for name, v in SHORT_BATCHES.items()}
    for _ in range(20):
        process = site.start(verb, "big", env=env)
        wait_for(lambda: half_way() or not process.running, f"{verb} to get half way")
        if not process.kill():
            process.finish()
        if half_way():
            return
        shutil.rmtree(site.folder)
        shutil.copytree(saved, site.folder)
    raise AssertionError(f"{verb} never committed a part of the session")
