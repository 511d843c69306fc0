"""Values, keys and table shapes that must come back exactly."""
import pytest

from support import chat
from support.api import cells, key, serve
from support.oracle import assert_same_rows

ANCHOR = """
    CREATE TABLE sessions(id TEXT PRIMARY KEY, ended_at INTEGER);
    INSERT INTO sessions VALUES ('a', 1), ('live', NULL);"""
ITEMS = [{"name": "items", "session_key": ["s"]}]
LOOKALIKES = ["NULL", "'NULL'", "''", "x''", "1", "1.0", "'1'", "x'31'"]
EXTREMES = [
    "'a' || char(0) || 'b'", "x'00'", "0.1 + 0.2", "-0.0", "0.0", "9e999", "-9e999", "5e-324",
    "9223372036854775807", "-9223372036854775808", "9007199254740993", "'é€😀'", "char(65279, 65)"]


def items_holding(values):
    return "CREATE TABLE items(s TEXT, v);" + "".join(
        f"INSERT INTO items VALUES ('a', {value}), ('live', {value});" for value in values)


def assert_round_trip(site, sessions=1):
    """Drains, then compares an export and a restore with the twin."""
    assert site.drain()["sessions"] == sessions
    site.assert_matches_twin(site.export("--all"))
    site.assert_restores()


def assert_served_exactly(site, order="rowid", page_size=3):
    """Session "a" of `items` reads the same from both tiers, in both directions."""
    api = serve(site)
    expected = site.twin.cells("items", f"WHERE s = 'a' ORDER BY {order}")
    for move in ["Archive", "Restore"]:
        assert api.finish(move, key=key("a")).rows == len(expected)
        assert_same_rows(api.read("a", "items", page_size=page_size), expected)
        assert_same_rows(api.read("a", "items", page_size=page_size, newest_first=True),
                         expected[::-1])


def test_lookalike_values_keep_their_types(site):
    site.root.run(ANCHOR + items_holding(LOOKALIKES) + """
        ALTER TABLE items ADD COLUMN w;
        INSERT INTO items VALUES ('a', 'ab', 'c'), ('a', 'a', 'bc')""")
    site.adopt(ITEMS)
    assert_served_exactly(site)
    assert_round_trip(site)


def test_extreme_values_are_bit_exact(site):
    site.root.run(ANCHOR + items_holding(EXTREMES + ["CAST(x'ff80c0' AS TEXT)"]))
    site.adopt(ITEMS)
    assert_served_exactly(site)
    assert_round_trip(site)


def test_column_affinity_changes_no_value(site):
    site.root.run(ANCHOR + "CREATE TABLE items(s TEXT, i INTEGER, r REAL, n NUMERIC, t TEXT);" +
                  "".join(f"INSERT INTO items VALUES ('a', {v}, {v}, {v}, {v});"
                          for v in LOOKALIKES + EXTREMES))
    site.adopt(ITEMS)
    assert_round_trip(site)


@pytest.mark.parametrize("encoding", ["UTF-16le", "UTF-16be"])
def test_a_utf16_database_is_bit_exact(site, encoding):
    lone_surrogates = ["CAST(x'00d84100' AS TEXT)", "CAST(x'd8000041' AS TEXT)"]
    site.root.run(f"PRAGMA encoding = '{encoding}';" + ANCHOR +
                  items_holding(LOOKALIKES + EXTREMES + lone_surrogates))
    site.adopt(ITEMS)
    assert site.drain()["sessions"] == 1
    assert {"s": "a", "v": "é€😀"} in [line["columns"] for line in site.json("read", "a")]
    site.assert_matches_twin(site.export("--all"))
    site.assert_restores()


def test_a_row_larger_than_a_chunk_and_a_grpc_message_moves_with_those_after_it(site):
    site.root.run(ANCHOR + items_holding(["1", "randomblob(5 << 20)", "2", "3"]))
    site.adopt(ITEMS)
    assert_served_exactly(site)
    assert_round_trip(site)


def test_a_row_of_64_mib_is_within_the_default_limit(site):
    site.root.run(ANCHOR + items_holding([]) +
                  "INSERT INTO items VALUES ('a', zeroblob(64 << 20)), ('a', 1)")
    site.adopt(ITEMS)
    assert site.drain()["rows"] == 2
    site.assert_restores()


def test_a_row_past_the_limit_keeps_only_its_own_session_in_the_root(site):
    chat.create(site, {"heavy": 9, "light": 3})
    site.application("""UPDATE messages SET body = hex(zeroblob(1 << 20))
                        WHERE session_id = 'heavy' AND seq = 5""")
    site.configure(storage={"max_row_bytes": 1 << 20})
    report, _ = site.json("sweep", "--until-drained")
    assert (report["session"], report["failure"]["reason"]) == (["heavy"], "ROW_TOO_LARGE")
    assert site.archived() == {"light"}
    site.assert_restores()


@pytest.mark.parametrize("table, order", [
    ("(s TEXT, k COLLATE NOCASE, n, PRIMARY KEY (s, k, n))", "rowid"),
    ("(s TEXT, k COLLATE NOCASE, n); CREATE INDEX by_k ON items(s, k DESC)", "rowid"),
    ("(s TEXT, k COLLATE NOCASE, n, PRIMARY KEY (s, k, n)) WITHOUT ROWID", "k, n"),
    ("(s TEXT, k, n, PRIMARY KEY (k COLLATE NOCASE, n)) WITHOUT ROWID", "k COLLATE NOCASE, n"),
    ("(s TEXT, k, n, PRIMARY KEY (s, k DESC, n)) WITHOUT ROWID", "k, n"),
], ids=["nullable key", "ties", "nocase", "nocase in the key", "descending"])
def test_nulls_ties_and_nocase_values_on_page_edges(site, table, order):
    edge_values = ["NULL", "'a'", "'A'", "'B'", "'b'", "'_'", "1", "1.5", "x'00'"]
    site.root.run(ANCHOR + f"CREATE TABLE items{table};" + "".join(
        f"INSERT OR IGNORE INTO items VALUES ('{'a' if n % 5 else 'live'}', {k}, {n});"
        for n, k in enumerate(edge_values * 8)))
    site.adopt(ITEMS)
    site.configure(storage={"page_rows": 2, "chunk_rows": 3})
    assert_served_exactly(site, order)
    assert_round_trip(site)


@pytest.mark.parametrize("table", [
    "(s TEXT, v, twice AS (v * 2), thrice AS (v * 3) STORED)",
    "(s TEXT, v INTEGER, PRIMARY KEY (v, s)) WITHOUT ROWID",
    "(s TEXT, v ANY) STRICT",
    "(s TEXT, v, rowid TEXT DEFAULT 'mine', oid DEFAULT 7)",
    "(s TEXT, v, id INT PRIMARY KEY)",
    "(s TEXT, v, UNIQUE (s, v) ON CONFLICT REPLACE)",
], ids=["generated", "without rowid", "strict", "columns named rowid", "int key", "on conflict"])
def test_table_shapes(site, table):
    site.root.run(ANCHOR + f"""CREATE TABLE items{table};
        INSERT INTO items(s, v) VALUES ('a', 3), ('live', 9), ('a', '1'), ('a', 2.5)""")
    site.adopt(ITEMS)
    assert_round_trip(site)


def test_duplicate_rows_with_no_primary_key(site):
    site.root.run(ANCHOR + items_holding(["1", "1", "2", "1", "NULL", "NULL"]))
    site.adopt(ITEMS)
    assert_served_exactly(site)
    assert_round_trip(site)


def test_extreme_rowids(site):
    site.root.run(ANCHOR + items_holding([]) + """INSERT INTO items(rowid, s, v) VALUES
        (-9223372036854775808, 'a', 1), (-1, 'a', 2), (0, 'a', 3), (9223372036854775807, 'a', 4)""")
    site.adopt(ITEMS)
    assert_served_exactly(site, page_size=1)
    site.assert_matches_twin()


def test_quoted_names(site):
    site.root.run('''
        CREATE TABLE "group"("the ""key""" TEXT PRIMARY KEY, "end" INTEGER);
        CREATE TABLE "it's; --"("select" TEXT, "a.b" TEXT PRIMARY KEY, "naïve ?1 {}");
        CREATE TABLE "[x]"("of ""it""" TEXT, "%s");
        INSERT INTO "group" VALUES ('o''clock', 1);
        INSERT INTO "it's; --" VALUES ('o''clock', 'k', 1);
        INSERT INTO "[x]" VALUES ('k', 2)''')
    site.adopt([{"name": "it's; --", "session_key": ["select"]},
                {"name": "[x]", "parent": "it's; --", "parent_key": {'of "it"': "a.b"}}],
               {"table": "group", "key": ['the "key"'], "finished_at_ms": '"end"'})
    assert_round_trip(site)


def test_rowid_order_survives_a_restore_after_newer_rows_took_the_rowids(site):
    chat.create(site, {"a": 200, "live": 3}, live=["live"])
    site.drain()
    site.application("".join(chat.insert("live", f"new{n}") for n in range(100)))
    site.assert_restores()


def test_children_written_out_of_their_parents_order(site):
    chat.create(site, {"a": 50, "live": 5}, live=["live"], parts=0)
    site.application("INSERT INTO parts SELECT id || '.0', id, x'00' FROM messages ORDER BY id")
    api = serve(site)
    for move in ["Archive", "Restore"]:
        api.finish(move, key=key("a"))
        page = api.ReadRows(key=key("a"), table="parts").page
        assert_same_rows(cells(page), chat.session_rows(site.twin, "a")["parts"])
    site.assert_matches_twin()
