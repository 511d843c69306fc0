"""A journal of an earlier format is upgraded as it is opened, and keeps every row."""
from pathlib import Path

import pytest

from support import audit, stages
from support.oracle import Database

FORMAT_1 = Path(__file__).parent / "support/journal_format_1.sql"
TABLES = "SELECT name FROM sqlite_schema WHERE type = 'table'"


@pytest.fixture
def journal_kind():
    return "embedded"


def columns_of(journal):
    return {table: journal.column("SELECT name FROM pragma_table_info(?)", table)
            for table in journal.column(TABLES)}


def rows_of(journal, columns):
    return {table: journal.rows(f"SELECT {', '.join(names)} FROM {table}")
            for table, names in columns.items()}


def shape_of(journal):
    return ({table: set(names) for table, names in columns_of(journal).items()},
            set(journal.rows("SELECT sql FROM sqlite_schema WHERE type = 'index' AND sql NOTNULL")),
            journal.value("PRAGMA user_version"))


def rewrite_in_format_1(site):
    """Returns the journal, and the shape that it had."""
    journal, today = Database(site.journal_file()), Database(site.folder / "today.db")
    journal.copy_to(today)
    site.lose_journal()
    journal.run("PRAGMA journal_mode = WAL;" + FORMAT_1.read_text())
    journal.run(f"ATTACH '{today.path}' AS today;" + "".join(
        f"INSERT INTO {table} SELECT {', '.join(names)} FROM today.{table};"
        for table, names in columns_of(journal).items()))
    return journal, shape_of(today)


@pytest.mark.parametrize("stage", ["sealed", "purging", "restoring"])
def test_it_opens_whole_and_its_moves_go_on(site, stage):
    stages.create(site, stage)
    journal, todays_shape = rewrite_in_format_1(site)
    columns = columns_of(journal)
    journal.run("UPDATE migrations SET owner = NULL")  # As any start does.
    before = rows_of(journal, columns)
    assert site.json("migrations")
    assert rows_of(journal, columns) == before
    assert shape_of(journal) == todays_shape
    audit.assert_nothing_lost(site)


def test_it_moves_straight_to_postgresql(site, postgres):
    stages.create(site, "sealed")
    rewrite_in_format_1(site)
    site.share_journal(postgres.create_database())
    site.configure()
    site.run("move-journal")
    assert site.journal_sql("SELECT owner FROM migrations WHERE closed = 0") == [(None,)]
    audit.assert_nothing_lost(site)
