"""A consumer that rebuilds a project's tables from its change feed alone."""
from collections import defaultdict

from support.api import cells_of
from support.oracle import assert_same_rows, cell

NULL = cell("null", None)


def enable_feed(site, **settings):
    site.project["feed"] = {"enabled": True} | settings
    site.configure()


def summary(changes):
    """(op, table, key values...) for each change, with text decoded."""
    return [(change.op, change.table,
             *(v.decode() if kind == "text" else v for kind, v in cells_of(change.key)))
            for change in changes]


def values_in(column):
    """A FeedColumn's values, each as the fields of a Value."""
    blobs = iter(column.blobs)
    lists = {"i": ("integer", iter(column.integers)), "r": ("real", iter(column.reals)),
             "t": ("text", iter(column.texts)), "b": ("blob", blobs), "x": ("raw_text", blobs)}
    values = [{} if letter == "n" else {lists[letter][0]: next(lists[letter][1])}
              for letter in column.types]
    assert not any(list(rest) for _, rest in lists.values())
    return values


def unpack_upserts(page):
    """Turns a page that came by column into the one that would have come without."""
    tables = {table.name: table for table in page.tables}
    for upserts in page.upserts:
        table = tables[upserts.table]
        for revision, *values in zip(upserts.revisions, *map(values_in, upserts.columns),
                                     strict=True):
            row = dict(zip(table.columns, values, strict=True))
            page.changes.add(revision=revision, op="upsert", table=table.name, values=values,
                             key=[row[column] for column in table.key_columns])
    page.ClearField("upserts")
    page.changes.sort(key=lambda change: change.revision)
    return page


class Replica:
    """`query` has further fields of a FeedQuery."""

    def __init__(self, **query):
        self.query = {"page_size": 10_000} | query
        self.cursor = ""
        self.revision = 0
        self.columns = {}
        self.rows = defaultdict(dict)

    def apply(self, page):
        if self.query.get("by_column"):
            unpack_upserts(page)
        self.cursor = page.cursor
        self.columns = {table.name: list(table.columns) for table in page.tables}
        keys = {table.name: table.key_columns for table in page.tables}
        for change in page.changes:
            assert change.revision > self.revision
            self.revision = change.revision
            key = cells_of(change.key)
            if change.op == "upsert":
                row = dict(zip(self.columns[change.table], cells_of(change.values), strict=True))
                assert key == tuple(row[column] for column in keys[change.table])
                self.rows[change.table][key] = row
            elif change.op == "delete":
                self.rows[change.table].pop(key, None)

    def read_page(self, api):
        page = api.ReadFeed(query=self.query | {"cursor": self.cursor}).page
        self.apply(page)
        assert len(page.changes) <= self.query["page_size"]
        return page

    def drain(self, api):
        """Returns the summary of what was new."""
        changes = []
        for reply in api.StreamFeed(query=self.query | {"cursor": self.cursor}):
            self.apply(reply.page)
            changes += summary(reply.page.changes)
        return changes

    def assert_equals(self, export):
        tables = export.column(
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'")
        assert sorted(self.columns) == sorted(tables)
        for table, columns in self.columns.items():
            assert columns == export.column("SELECT name FROM pragma_table_xinfo(?)", table)
            rows = [tuple(row.get(column, NULL) for column in columns)
                    for row in self.rows[table].values()]
            assert_same_rows(sorted(rows, key=repr), sorted(export.cells(table), key=repr), table)


def assert_feed_is_whole(site, api, *replicas):
    """These consumers, and a new one, each end up with what `export --all` has."""
    replicas += (Replica(),)
    for replica in replicas:
        replica.drain(api)
    export = site.export("--all")
    for replica in replicas:
        replica.assert_equals(export)
