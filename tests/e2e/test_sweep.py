"""Which sessions a sweep takes, in what order, and when it stops."""
import time

from support import chat
from support.wait import wait_for

DAY_MS = 86_400_000


def tick(site):
    """Runs one tick, and returns the sessions that it took."""
    before = chat.sessions_with_messages(site.root)
    site.run("sweep")
    return before - chat.sessions_with_messages(site.root)


def test_largest_go_first_then_oldest_then_by_key(site):
    chat.create(site, {"small": 2, "z-old": 5, "y": 5, "x": 5, "large": 9})
    site.application("UPDATE sessions SET ended_at = 5000 WHERE id IN ('x', 'y')")
    site.configure(sweep={"session_ceiling": 1})
    assert [tick(site) for _ in range(6)] == [{"large"}, {"z-old"}, {"x"}, {"y"}, {"small"}, set()]


def test_a_session_above_the_budget_is_taken_alone(site):
    chat.create(site, {"giant": 100_000} | chat.many(15, 10), parts=0)
    site.configure(sweep={"row_budget": 20_000, "session_ceiling": 10})
    assert tick(site) == {"giant"}
    assert len(tick(site)) == 10
    assert len(tick(site)) == 5
    site.assert_restores()


def test_a_blocked_largest_yields_and_a_tick_that_moves_nothing_says_so(site):
    chat.create(site, {"large": 9, "small": 2})
    site.application("""
        CREATE TABLE pins(message_id TEXT REFERENCES messages(id));
        INSERT INTO pins SELECT id FROM messages WHERE session_id = 'large' LIMIT 1""")
    site.configure(sweep={"session_ceiling": 1})
    assert tick(site) == {"small"}
    said = site.run("sweep").stdout
    assert "Moved nothing, despite a backlog" in said and "Blocked for now: 1 session" in said
    site.application("DELETE FROM pins")
    assert tick(site) == {"large"}


def test_a_tick_stops_at_its_row_budget(site):
    chat.create(site, chat.many(10, 100), parts=0)
    site.configure(sweep={"row_budget": 300})
    summary = site.json("sweep")[-1]
    assert (summary["sessions"], summary["rows"], summary["stopped_by"]) == (3, 300, "row budget")
    assert (summary["backlog_sessions"], summary["backlog_rows"]) == (7, 700)
    assert site.status()["backlog_sessions"] == 7
    assert site.drain()["sessions"] == 7


def test_a_tick_out_of_time_leaves_unreached_sessions_untouched(site):
    chat.create(site, chat.many(1000, 1))
    site.configure(sweep={"wall_time": "10ms", "group_sessions": 1})
    summary = site.json("sweep")[-1]
    assert summary["stopped_by"] == "wall time"
    unreached = chat.sessions_with_messages(site.root)
    assert len(unreached) == 1000 - summary["sessions"] > 0
    assert [m["state"] for m in site.json("migrations", "--all")
            ] == ["purged"] * summary["sessions"]
    site.application("".join(chat.insert(session, session) for session in unreached))
    site.assert_restores()


def test_until_drained_reaches_sessions_beyond_one_survey(site):
    chat.create(site, chat.many(60, 2), live=list(chat.many(40, 2)))
    site.configure(sweep={"survey_sessions": 7, "session_ceiling": 3})
    assert site.drain()["sessions"] == 20
    site.assert_restores()


def test_only_sessions_past_the_default_grace_are_taken(site):
    chat.create(site, {"eight days": 1, "six days": 1, "live": 1, "empty": 0}, live=["live"])
    now_ms = int(time.time() * 1000)
    site.application(f"""
        UPDATE sessions SET ended_at = {now_ms - 8 * DAY_MS} WHERE id = 'eight days';
        UPDATE sessions SET ended_at = {now_ms - 6 * DAY_MS} WHERE id = 'six days'""")
    del site.config["sweep"]["grace"]
    site.configure()
    site.drain()
    assert site.archived() == {"eight days"}
    site.run("archive", "six days")
    assert site.tier("six days") == "archive"


def test_a_restored_session_gets_a_fresh_grace_period(site):
    chat.create(site, {"a": 3})
    site.configure(sweep={"grace": "1h"})
    assert site.drain()["sessions"] == 1
    site.run("restore", "a")
    assert site.drain()["sessions"] == 0
    site.configure(sweep={"grace": "0s"})
    assert site.drain()["sessions"] == 1


def test_a_candidate_that_was_reopened_is_not_taken(site):
    chat.create(site, {"a": 3, "b": 2, "c": 1})
    site.configure(sweep={"session_ceiling": 1})
    assert tick(site) == {"a"}
    site.application("UPDATE sessions SET ended_at = NULL WHERE id = 'b'")
    assert tick(site) == {"c"}


def test_the_sweep_stops_at_the_target_size(site):
    chat.create(site, chat.many(20, 300))
    target = site.status()["root"]["live_bytes"] * 2 // 3
    site.configure(sweep={"target_root_bytes": target})
    assert 0 < site.drain()["sessions"] < 20
    assert site.status()["root"]["live_bytes"] <= target
    assert site.drain()["sessions"] == 0


def test_a_dry_run_changes_nothing_and_agrees_with_the_real_run(site):
    chat.create(site, {"blocked": 50, "a": 40, "b": 30, "c": 20, "live": 99}, live=["live"])
    site.application("""
        CREATE TABLE pins(message_id TEXT REFERENCES messages(id));
        INSERT INTO pins SELECT min(id) FROM messages WHERE session_id = 'blocked'""")
    site.configure(sweep={"session_ceiling": 2})
    for flags, expected in [([], ["a", "b"]), (["--until-drained"], ["c"])]:
        with site.unchanged():
            *reports, forecast = site.json("sweep", "--dry-run", *flags)
        assert [r["session"][0] for r in reports if not r.get("failure")] == expected
        assert [r["session"][0] for r in reports if r.get("failure")] == ["blocked"]
        real = site.json("sweep", *flags)[-1]
        assert (forecast["sessions"], forecast["rows"]) == (real["sessions"], real["rows"])
    assert site.archived() == {"a", "b", "c"}


def test_serve_sweeps_on_its_cadence(site):
    chat.create(site, chat.many(5, 3) | {"later": 3}, live=["later"])
    site.configure(sweep={"automatic": True, "interval": "100ms", "session_ceiling": 2})
    site.serve()
    wait_for(lambda: chat.sessions_with_messages(site.root) == {"later"}, "the first ticks")
    site.application("UPDATE sessions SET ended_at = 1 WHERE id = 'later'")
    wait_for(lambda: site.root.count("messages") == 0, "a later tick")
    site.assert_matches_twin(site.export("--all"))


def test_serve_does_not_rest_while_a_backlog_remains(site):
    chat.create(site, chat.many(6, 3))
    site.configure(sweep={"automatic": True, "interval": "1h", "session_ceiling": 1})
    site.serve()
    wait_for(lambda: site.root.count("messages") == 0, "the backlog to drain")
