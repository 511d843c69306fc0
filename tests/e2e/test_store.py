"""A music store in the shape of the Chinook sample: a customer is a session."""
import random


def create(site):
    rng = random.Random(2)
    with site.root.connect() as db:
        db.executescript("""
            BEGIN;
            CREATE TABLE [Customer] (
                [CustomerId] INTEGER NOT NULL, [LastName] NVARCHAR(20) NOT NULL,
                CONSTRAINT [PK_Customer] PRIMARY KEY ([CustomerId]));
            CREATE TABLE [Track] ([TrackId] INTEGER NOT NULL PRIMARY KEY, [Name] NVARCHAR(200));
            CREATE TABLE [Invoice] (
                [InvoiceId] INTEGER NOT NULL, [CustomerId] INTEGER NOT NULL,
                [InvoiceDate] DATETIME NOT NULL, [BillingCity] NVARCHAR(40),
                [Total] NUMERIC(10,2) NOT NULL,
                CONSTRAINT [PK_Invoice] PRIMARY KEY ([InvoiceId]),
                FOREIGN KEY ([CustomerId]) REFERENCES [Customer] ([CustomerId])
                    ON DELETE NO ACTION ON UPDATE NO ACTION);
            CREATE TABLE [InvoiceLine] (
                [InvoiceLineId] INTEGER NOT NULL, [InvoiceId] INTEGER NOT NULL,
                [TrackId] INTEGER NOT NULL, [UnitPrice] NUMERIC(10,2) NOT NULL,
                CONSTRAINT [PK_InvoiceLine] PRIMARY KEY ([InvoiceLineId]),
                FOREIGN KEY ([InvoiceId]) REFERENCES [Invoice] ([InvoiceId]),
                FOREIGN KEY ([TrackId]) REFERENCES [Track] ([TrackId]));
            CREATE INDEX [IFK_InvoiceCustomerId] ON [Invoice] ([CustomerId]);
            CREATE INDEX [IFK_InvoiceLineInvoiceId] ON [InvoiceLine] ([InvoiceId]);""")
        db.executemany("INSERT INTO Customer VALUES (?, 'Gonçalves')", zip(range(1, 60)))
        db.executemany("INSERT INTO Track VALUES (?, 'Untitled')", zip(range(100)))
        for invoice in range(1, 413):
            db.execute("INSERT INTO Invoice VALUES (?, ?, date('2009-01-01', ?), ?, ?)",
                       (invoice, invoice % 59 + 1, f"+{invoice} days",
                        rng.choice(["São Paulo", "Oslo", None]), rng.randrange(1, 2000) / 100))
            db.executemany("INSERT INTO InvoiceLine VALUES (NULL, ?, ?, 0.99)",
                           [(invoice, rng.randrange(100)) for _ in range(rng.randint(1, 10))])
        db.execute("COMMIT")
    site.adopt(
        [{"name": "Invoice", "session_key": ["CustomerId"], "search": ["BillingCity"]},
         {"name": "InvoiceLine", "parent": "Invoice", "parent_key": {"InvoiceId": "InvoiceId"}}],
        {"table": "Customer", "key": ["CustomerId"], "finished_at_ms": """
            (SELECT 1000 * unixepoch(max(InvoiceDate)) FROM Invoice
             WHERE Invoice.CustomerId = Customer.CustomerId)"""})


def test_all_customers_but_the_one_with_the_highest_ids_drain_and_come_back(site):
    create(site)
    newest = site.root.value("SELECT CustomerId FROM Invoice ORDER BY InvoiceId DESC")
    assert site.json("check")[-1]["sessions"] == 58
    *reports, summary = site.json("sweep", "--until-drained")
    assert summary["sessions"] == 58
    assert [(r["session"], r["failure"]["reason"]) for r in reports
            ] == [([newest], "HOLDS_HIGHEST_ID")]
    assert site.root.column("SELECT DISTINCT CustomerId FROM Invoice") == [newest]
    site.root.assert_sound()
    assert (site.tier(1), site.tier(newest)) == ("archive", "root")
    assert site.json("verify")[-1]["sessions"] == 58
    site.assert_restores()
    site.run("detach")
    assert site.root.schema() == site.twin.schema()
    assert site.root.value("PRAGMA journal_mode") == "delete"
