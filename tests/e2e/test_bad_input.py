"""Bad input gets one message with a remedy and the contract's exit status, and changes nothing."""
import pytest

from support import chat


@pytest.fixture(autouse=True)
def database(site):
    chat.create(site, {"a": 3, "b": 2})


def assert_rejected(site, args, status, naming, **options):
    with site.unchanged():
        process = site.run(*args, status=status, **options)
    assert process.stdout == ""
    assert process.stderr.startswith("error:") and "\nerror:" not in process.stderr
    assert naming in process.stderr
    assert "\nnext:" in process.stderr


@pytest.mark.parametrize("old, new, naming", [
    ('name = "app"', 'name = "app', "coldshard.toml"),
    ('grace = "0s"', 'graze = "0s"', "graze"),
    ('grace = "0s"', 'grace = "soon"', "grace"),
    ('grace = "0s"', 'row_budget = -1', "row_budget"),
    ('grace = "0s"', 'row_budget = "many"', "row_budget"),
    ('name = "app"', 'name = "../app"', "../app"),
    ('root = "root.db"', 'root = "absent.db"', "absent.db"),
    ('table = "sessions"', 'table = "threads"', "threads"),
    ('name = "parts"', 'name = "pieces"', "pieces"),
    ('parent = "messages"', 'parent = "letters"', "letters"),
    ('["session_id"]', '["thread_id"]', "thread_id"),
    ('["session_id"]', '["session_id", "seq"]', "session_key"),
    ('["body"]', '["prose"]', "prose"),
    ('"ended_at"', '"closed_at"', "closed_at"),
    ('"ended_at"', '"ended_at +"', "finished_at_ms"),
])
def test_bad_config(site, old, new, naming):
    site.config_file.write_text(site.config_file.read_text().replace(old, new))
    assert_rejected(site, ["sweep", "--until-drained"], 2, naming)


@pytest.mark.parametrize("args", [["sweep"], ["status"], ["check"], ["serve"], ["archive", "a"]])
def test_a_root_that_is_no_database(site, args):
    site.root.path.write_text("Dear diary,\n" * 500)
    assert_rejected(site, args, 2, "root.db")


def test_a_missing_config(site):
    assert_rejected(site, ["serve", "--config", "other.toml"], 2, "other.toml")
    site.config_file.unlink()
    assert_rejected(site, ["sweep"], 2, "coldshard.toml")


def test_a_bad_environment_override(site):
    name = "COLDSHARD_SWEEP_ROW_BUDGET"
    assert_rejected(site, ["sweep"], 2, name, env={name: "plenty"})


@pytest.mark.parametrize("args", [
    ["archive"], ["restore"], ["locate"], ["read"], ["delete"], ["export", "--out", "out.db"]
], ids=lambda args: args[0])
def test_an_unknown_session(site, args):
    assert_rejected(site, [args[0], "nobody", *args[1:]], 1, "nobody")


def test_an_unknown_project(site):
    assert_rejected(site, ["sweep", "--project", "other"], (1, 2), "other")


def test_an_unknown_migration(site):
    assert_rejected(site, ["abandon", "41", "--reason", "stuck"], 1, "41")


def test_a_server_that_is_not_running(site):
    assert_rejected(site, ["status", "--server", f"unix:{site.folder}/no.sock"], 1, "no.sock")


@pytest.mark.parametrize("args", [
    ["shrink"], ["sweep", "--fast"], ["archive"], ["archive", "a", "b"], ["restore"],
    ["restore", "a", "--all"], ["restore", "a", "--on-conflict", "guess"], ["abandon", "1"],
    ["rehome", "a"], ["export", "a"], ["serve", "--role", "storage"]], ids=" ".join)
def test_bad_usage(site, args):
    with site.unchanged():
        assert site.run(*args, status=2).stderr


def test_a_write_with_a_bad_line_applies_none(site):
    good = '{"op": "delete", "table": "messages", "where": {"seq": 0}}\n'
    assert_rejected(site, ["write", "a"], 2, "line 2", stdin=good + "{oops\n")
