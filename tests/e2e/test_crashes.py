"""A command that is killed at any moment converges when it is run again."""
import random
import signal
import time

import pytest

from support import chat, stages
from support.api import serve
from support.wait import wait_for

SIZES = {"big": 1500, "live": 20} | chat.many(30, 30)
SWEEP = ["sweep", "--until-drained"]
RESTORE = ["restore", "--all"]


def create(site, **options):
    chat.create(site, SIZES, live=["live"], **options)
    # A lease far beyond the tests' patience: a restart must not wait for it to expire.
    site.configure(storage=stages.SHORT_BATCHES, sweep={"group_sessions": 4}, moves={"lease": "1h"})


def run_through_kills(site, command, rng):
    """Kills each run a little later than the last, until one ends by itself."""
    kills = 0
    while True:
        process = site.start(*command)
        time.sleep(rng.uniform(0.5, 1) * 0.01 * 1.07 ** kills)
        if not process.kill():
            process.finish()
            return
        kills += 1
        assert site.root.rows("PRAGMA foreign_key_check") == []


@pytest.mark.parametrize("seed, journal", enumerate(["WAL"] * 5 + ["DELETE"]))
def test_sweep_and_restore_converge_through_repeated_kills(site, seed, journal):
    create(site, journal=journal)
    rng = random.Random(seed)
    run_through_kills(site, SWEEP, rng)
    assert chat.sessions_with_messages(site.root) == {"live"}
    assert site.json("migrations") == []
    assert site.json("verify")[-1]["sessions"] == len(SIZES) - 1
    run_through_kills(site, RESTORE, rng)
    site.assert_matches_twin()
    site.root.assert_sound()
    assert site.json("migrations") == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_an_interrupted_sweep_is_finished_by_the_next(site, number):
    create(site)
    process = site.start(*SWEEP)
    wait_for(lambda: site.root.count("parts") < sum(SIZES.values()), "the first purge")
    process.send(number)
    wait_for(lambda: not process.running, "the sweep to stop")
    site.drain()
    assert chat.sessions_with_messages(site.root) == {"live"}
    site.assert_restores()


@pytest.mark.parametrize("stage", stages.ALL)
def test_a_stopped_move_reads_whole_and_can_be_restored(site, stage):
    stages.create(site, stage)
    assert serve(site).stream("big") == chat.session_rows(site.twin, "big")
    site.assert_matches_twin(site.export("--all"))
    site.assert_restores()
    site.application(chat.insert("big"))


@pytest.mark.parametrize("stage", ["sealed", "purging", "restoring"])
def test_serve_finishes_a_stopped_move_by_itself(site, stage):
    stages.create(site, stage)
    site.configure(sweep={"automatic": True, "grace": "1h"})
    api = serve(site)
    wait_for(lambda: not api.ListMigrations().migrations, "the move to finish")
    assert chat.message_count(site.root, "big") == (
        stages.SIZES["big"] if stage == "restoring" else 0)
    site.assert_restores()
