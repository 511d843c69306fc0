"""Stores that a release wrote (tests/golden), and the same as if a later one had."""
import tarfile
import tomllib

import pytest

from support.oracle import Database, fingerprint
from support.process import REPOSITORY

ARCHIVES = sorted((REPOSITORY / "tests/golden").glob("*.tar.xz"))


def unpack(site, archive):
    with tarfile.open(archive) as files:
        files.extractall(site.folder)
    (site.folder / "twin.db").rename(site.twin.path)
    site.project = tomllib.loads(site.config_file.read_text())["projects"][0]


@pytest.mark.parametrize("recovered", [False, True])
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_golden_stores_are_read_searched_and_restored(site, archive, recovered):
    unpack(site, archive)
    assert [line["op"] for line in site.json("feed", "--consumer", "reader")].count("upsert") == 0
    if recovered:
        (site.data_dir / "journal.db").unlink()
        site.run("recover")
    assert site.archived() == {"archived", "rehomed"}
    assert site.json("verify")[-1]["rows"] == 80
    assert len(site.json("search", "heron", "--limit", 0)) == 80
    site.assert_matches_twin(site.export("--all"))
    site.assert_restores()


@pytest.mark.parametrize("file, change", [
    ("data/journal.db", "PRAGMA user_version = 1000"),
    ("data/shards/app/two.db", "UPDATE coldshard_store SET format = 1000"),
    ("root.db", "UPDATE coldshard_store SET format = 1000; DROP TRIGGER coldshard_insert_parts"),
])
def test_a_later_format_is_refused_untouched(site, file, change):
    unpack(site, ARCHIVES[-1])
    Database(site.folder / file).run(change)
    before = fingerprint(site.folder)
    for command in ["restore rehomed", "erase rehomed", "recover", "backup --out backup"]:
        assert "a later release wrote" in site.refused(*command.split())
    # A journal that can be read records that the commands were tried.
    changed = {name for name, _ in fingerprint(site.folder).items() ^ before.items()}
    assert changed <= {"data/journal.db", "data/scratch"} - {file}
