"""A seeded chat database: sessions, their messages, and parts reached through a message."""
import random

WORDS = "amber birch cedar delta ember fjord grove heron inlet juniper kelp larch".split()
CASCADE = "REFERENCES sessions(id) ON DELETE CASCADE"


def create(site, sizes, *, live=(), parts=1, reference=CASCADE, journal="WAL", pragmas=""):
    """`sizes` maps a session to its number of messages, which interleave with the others'.

    Sessions finished long ago, in the order given, except those in `live`. Message `n` of session
    `s` has seq `n` and an id that does not sort with it. Each has `parts` parts.
    """
    rng = random.Random(1)
    owners = [session for session, size in sizes.items() for _ in range(size)]
    rng.shuffle(owners)
    next_seq = {session: iter(range(size)) for session, size in sizes.items()}
    messages = [("%016x" % rng.getrandbits(64), session, next(next_seq[session]),
                 " ".join(rng.choices(WORDS, k=12))) for session in owners]
    with site.root.connect() as db:
        db.executescript(f"""
            {pragmas};
            PRAGMA journal_mode = {journal};
            BEGIN;
            CREATE TABLE sessions(id TEXT PRIMARY KEY, title TEXT, ended_at INTEGER);
            CREATE TABLE messages(
                id TEXT PRIMARY KEY, session_id TEXT {reference}, seq INTEGER, body TEXT);
            CREATE INDEX messages_by_session ON messages(session_id);
            CREATE TABLE parts(
                id TEXT PRIMARY KEY, message_id TEXT REFERENCES messages(id) ON DELETE CASCADE,
                data BLOB);
            CREATE INDEX parts_by_message ON parts(message_id);""")
        db.executemany("INSERT INTO sessions VALUES (?, 'untitled', ?)",
                       [(s, None if s in live else 1000 + n) for n, s in enumerate(sizes)])
        db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", messages)
        db.executemany("INSERT INTO parts VALUES (?, ?, ?)",
                       [(f"{m[0]}.{n}", m[0], rng.randbytes(16))
                        for m in messages for n in range(parts)])
        db.execute("COMMIT")
    site.adopt([{"name": "messages", "session_key": ["session_id"], "search": ["body"]},
                {"name": "parts", "parent": "messages", "parent_key": {"message_id": "id"}}])


def create_to_fill_shards(site):
    """Six sessions, of which any two fill a shard."""
    create(site, many(6, 40))
    site.root.run("UPDATE parts SET data = randomblob(15000)")
    site.twin.path.unlink()
    site.root.copy_to(site.twin)
    site.configure(placement={"shard_bytes": "1MiB"}, sweep={"group_sessions": 1})


def strip_keys(site):
    """Leaves `messages` with no index at all, the one case in which VACUUM renumbers rows."""
    site.application("""
        DROP TABLE parts;
        CREATE TABLE bare AS SELECT * FROM messages ORDER BY rowid;
        DROP TABLE messages;
        ALTER TABLE bare RENAME TO messages""")
    site.project["tables"].remove(site.table("parts"))
    site.configure()


def many(count, size):
    return {f"s{n:03}": size for n in range(count)}


def insert(session, message_id="new"):
    return f"INSERT INTO messages(id, session_id, seq) VALUES ('{message_id}', '{session}', -1);"


def sessions_with_messages(database):
    return set(database.column("SELECT DISTINCT session_id FROM messages"))


def message_count(database, session):
    return database.value("SELECT count(*) FROM messages WHERE session_id = ?", session)


def session_rows(database, session):
    """A session's cells by table, in row order."""
    own = f"messages WHERE session_id = '{session}'"
    return {
        "sessions": database.cells("sessions", f"WHERE id = '{session}'"),
        "messages": database.cells("messages", f"WHERE session_id = '{session}' ORDER BY rowid"),
        "parts": database.cells("parts", f"WHERE message_id IN (SELECT id FROM {own}) "
                                         "ORDER BY rowid"),
    }
