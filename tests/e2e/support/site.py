"""One installation: a folder with a config, a root and a data directory."""
from contextlib import ExitStack, contextmanager

from support.oracle import Database, assert_same_dump, fingerprint, quoted
from support.process import Process
from support.toml_text import to_toml


class Site(ExitStack):
    """`twin` is the root as it would be without coldshard. Leaving ends the site's processes."""

    def __init__(self, folder):
        super().__init__()
        folder.mkdir(parents=True)
        self.folder = folder
        self.config_file = folder / "coldshard.toml"
        self.data_dir = folder / "data"
        self.socket = self.data_dir / "coldshard.sock"
        self.root = Database(folder / "root.db")
        self.twin = Database(folder.with_suffix(".twin.db"))
        self.journal = None  # Unless it is in PostgreSQL.
        self.project = {"name": "app", "root": "root.db"}
        self.config = {
            "data_dir": "data",
            "service": {"metrics_listen": ""},
            "sweep": {"automatic": False, "grace": "0s"},
            "moves": {"retry_backoff": "10ms"},
            "projects": [self.project],
        }

    def adopt(self, tables, sessions=None):
        """Describes the root as it stands, and makes the twin from it."""
        self.root.copy_to(self.twin)
        self.project["sessions"] = sessions or {
            "table": "sessions", "key": ["id"], "finished_at_ms": "ended_at"}
        self.project["tables"] = tables
        self.configure()

    def configure(self, **sections):
        """Merges `sections` into the config, and saves it with any edits to `project`."""
        for name, value in sections.items():
            self.config[name] = (
                self.config.get(name, {}) | value if isinstance(value, dict) else value)
        self.config_file.write_text(to_toml(self.config))

    def share_journal(self, journal):
        """Takes effect with the next `configure`."""
        self.journal = journal
        self.config["journal"] = {"url": journal.url}

    def journal_file(self):
        """The embedded journal, or a copy of the rows that PostgreSQL has now."""
        if self.journal is None:
            return self.data_dir / "journal.db"
        copy = Database(self.folder.with_suffix(".journal.db"))
        copy.path.unlink(missing_ok=True)
        with copy.connect() as db:
            db.execute("BEGIN")
            for name, (columns, rows) in self.journal.tables().items():
                db.execute(f"CREATE TABLE {name}({', '.join(map(quoted, columns))})")
                db.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(columns))})", rows)
            db.execute("COMMIT")
        return copy.path

    def journal_sql(self, statement):
        """Runs one statement on the journal, of whichever kind, and returns its rows."""
        if self.journal is None:
            return Database(self.journal_file()).rows(statement)
        return self.journal.sql(statement)

    def lose_journal(self):
        if self.journal is not None:
            self.journal.sql("DROP SCHEMA coldshard CASCADE")
        for path in self.data_dir.glob("journal.db*"):
            path.unlink()

    def table(self, name):
        return next(table for table in self.project["tables"] if table["name"] == name)

    def shard(self, name="shard-1"):
        return Database(self.data_dir / "shards" / self.project["name"] / f"{name}.db")

    def application(self, script):
        """Runs SQL as the application. The twin gets it only if the root accepted it."""
        self.root.run(script)
        self.twin.run(script)

    def drop_fences(self):
        triggers = self.root.column(
            "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND name GLOB 'coldshard_*'")
        self.root.run("".join(f"DROP TRIGGER {quoted(name)};" for name in triggers))

    def start(self, *args, **options):
        process = Process(self.folder, args, **options)
        self.callback(process.kill)
        return process

    def serve(self, *args, **options):
        return self.start("serve", *args, **options).wait_until_listening(self.socket)

    def run(self, *args, status=0, **options):
        return self.start(*args, **options).finish(status)

    def json(self, *args, **options):
        return self.run(*args, "--json", **options).lines

    def refused(self, *args, status=1, **options):
        """Returns what the failed command said."""
        process = self.run(*args, status=status, **options)
        return process.stdout + process.stderr

    def drain(self):
        """Returns the summary."""
        return self.json("sweep", "--until-drained")[-1]

    def status(self):
        return self.json("status")[0]

    def tier(self, *key):
        return self.json("locate", *key)[0]["tier"]

    def archived(self):
        """The keys of archived sessions, where a key has one column."""
        return {line["session"][0] for line in self.json("sessions") if line["tier"] == "archive"}

    def _session_columns(self, table):
        if "parent" not in table:
            return [quoted(column) for column in table["session_key"]]
        parent = quoted(table["parent"])
        join = " AND ".join(f"{parent}.{quoted(theirs)} = {quoted(table['name'])}.{quoted(own)}"
                            for own, theirs in table["parent_key"].items())
        return [f"(SELECT {column} FROM {parent} WHERE {join})"
                for column in self._session_columns(self.table(table["parent"]))]

    def session_columns(self):
        """For the anchor and each moved table, SQL expressions that give a row's session."""
        columns = {table["name"]: self._session_columns(table) for table in self.project["tables"]}
        anchor = self.project["sessions"]
        if "table" in anchor:
            columns[anchor["table"]] = [quoted(column) for column in anchor["key"]]
        return columns

    def dump(self, database):
        return database.dump(self.session_columns())

    def assert_matches_twin(self, database=None):
        assert_same_dump(self.dump(database or self.root), self.dump(self.twin))

    def assert_restores(self):
        """Everything comes back, exactly as it would have been."""
        self.run("restore", "--all")
        self.assert_matches_twin()
        self.root.assert_sound()

    def export(self, *scope):
        out = Database(self.folder.with_suffix(".export.db"))
        out.path.unlink(missing_ok=True)
        self.run("export", *scope, "--out", out.path)
        return out

    @contextmanager
    def unchanged(self):
        before = fingerprint(self.folder)
        yield
        assert fingerprint(self.folder) == before
