"""The config as people save it, and where its settings come from."""
import pytest

from support import chat


@pytest.fixture(autouse=True)
def database(site):
    chat.create(site, {"a": 3, "b": 2, "live": 1}, live=["live"])


def in_other_case(text):
    for name in ["sessions", "messages", "parts", "session_id", "id", "body"]:
        text = text.replace(f'"{name}"', f'"{name.upper()}"')
    return text.replace("message_id =", "Message_Id =")


@pytest.mark.parametrize("save", [
    lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text, in_other_case,
], ids=["crlf", "byte-order mark", "letter case"])
def test_the_way_it_was_saved_makes_no_difference(site, save):
    site.config_file.write_bytes(save(site.config_file.read_text()).encode())
    site.run("check")
    summary = site.drain()
    assert (summary["sessions"], summary["rows"]) == (2, 10)
    assert {line["table"] for line in site.json("read", "a")} == {"sessions", "messages", "parts"}
    site.configure()
    site.assert_restores()


def test_paths_are_relative_to_the_file(site):
    (site.folder / "etc").mkdir()
    site.project["root"] = "../root.db"
    site.configure()
    site.config_file.rename(site.folder / "etc/other.toml")
    site.run("sweep", "--config", "etc/other.toml")
    assert chat.sessions_with_messages(site.root) == {"live"}
    assert (site.folder / "etc/data/journal.db").is_file()
    assert not site.data_dir.exists()


def test_the_environment_overrides_the_file(site):
    site.configure(sweep={"session_ceiling": 10})
    assert site.json("sweep", env={"COLDSHARD_SWEEP_SESSION_CEILING": "1"})[-1]["sessions"] == 1


def test_a_project_overrides_the_services_sweep_settings(site):
    site.project["sweep"] = {"session_ceiling": 1}
    site.configure(sweep={"session_ceiling": 10})
    assert site.json("sweep")[-1]["sessions"] == 1


def test_a_table_dropped_from_the_config_is_not_lost_silently(site):
    site.application("CREATE TABLE notes(session_id TEXT, note); INSERT INTO notes VALUES ('a', 1)")
    site.project["tables"].append({"name": "notes", "session_key": ["session_id"]})
    site.configure()
    site.drain()
    notes = site.project["tables"].pop()
    site.configure()
    assert "notes" in site.refused("restore", "a", status=(1, 2))
    site.project["tables"].append(notes)
    site.configure()
    site.assert_restores()


def test_a_table_added_to_the_config_joins_archived_sessions(site):
    site.application("CREATE TABLE notes(session_id TEXT, note); INSERT INTO notes VALUES ('a', 1)")
    site.drain()
    site.project["tables"].append({"name": "notes", "session_key": ["session_id"]})
    site.configure()
    assert len(site.json("read", "a", "--table", "notes")) == 1
    site.drain()
    site.assert_restores()
