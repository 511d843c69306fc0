"""The root, a shard or the journal is on a real file system that has no space left."""
import sqlite3

import pytest

from support import audit, chat
from support.small_disk import SmallDisk, with_private_mounts
from support.wait import wait_for

SIZES = chat.many(20, 400) | {"live": 5}
BULK = 3000


def create_on_a_small_disk(site, **options):
    disk = SmallDisk(site.folder / "small", 24)
    site.root.path = disk.folder / "root.db"
    site.project["root"] = "small/root.db"
    chat.create(site, SIZES, live=["live"], **options)
    site.run("sweep", env={"COLDSHARD_SWEEP_GRACE": "36500d"})  # Moves nothing.
    return disk


def write_until_full(site, db, most):
    """Returns how many writes were acknowledged, which the twin gets too."""
    first = site.twin.count("messages")
    with site.twin.connect() as twin:
        for n in range(most):
            write = ("INSERT INTO messages VALUES (?, 'live', 0, ?)", [first + n, "x" * BULK])
            try:
                db.execute(*write)
            except sqlite3.OperationalError as error:
                assert "full" in str(error)
                return n
            twin.execute(*write)
    return most


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
@with_private_mounts
def test_a_root_that_has_filled_its_disk_is_drained_from_its_reserve(site, journal):
    disk = create_on_a_small_disk(site, journal=journal)
    disk.fill(leaving=5 << 20)
    with site.root.connect() as application:
        assert write_until_full(site, application, 10_000) < 10_000
        disk.fill()
        assert site.drain()["sessions"] == len(SIZES) - 1
        assert write_until_full(site, application, 200) == 200
    assert (disk.folder / "coldshard-root.db.reserve").stat().st_size > 0
    disk.empty()
    audit.assert_nothing_lost(site)
    site.run("detach")
    assert [file.name for file in disk.folder.iterdir()] == ["root.db"]


@with_private_mounts
def test_serve_drains_a_full_root_that_nobody_has_open(site):
    disk = create_on_a_small_disk(site)
    disk.fill()
    site.configure(sweep={"automatic": True})
    server = site.serve()
    wait_for(lambda: len(site.archived()) == len(SIZES) - 1, "the drain")
    server.stop()
    disk.empty()
    audit.assert_nothing_lost(site)


@with_private_mounts
def test_a_full_root_with_no_reserve_is_named_and_waits(site):
    site.config["storage"] = {"reserve_bytes": 0}
    disk = create_on_a_small_disk(site)
    with site.root.connect() as application:
        application.execute("SELECT * FROM sessions")
        disk.fill()
        assert "root.db is full" in site.refused("sweep", "--until-drained")
    disk.empty()
    audit.assert_nothing_lost(site)


@with_private_mounts
def test_a_restore_that_does_not_fit_leaves_the_reserve_alone(site):
    disk = create_on_a_small_disk(site)
    site.drain()
    site.run("compact")
    with site.root.connect() as application:
        application.execute("SELECT * FROM sessions")
        disk.fill(leaving=1 << 20)
        assert "root.db is full" in site.refused("restore", "--all")
    assert (disk.folder / "coldshard-root.db.reserve").exists()
    disk.empty()
    audit.assert_nothing_lost(site)


@with_private_mounts
def test_a_shard_that_fills_its_disk_gives_way_to_another(site):
    chat.create(site, SIZES, live=["live"])
    disk = SmallDisk(site.folder / "small", 1)
    shards = site.data_dir / "shards/app"
    shards.mkdir(parents=True)
    (disk.folder / "left.db").touch()
    (shards / "left.db").symlink_to(disk.folder / "left.db")
    site.configure(shards=[{"name": "left"}, {"name": "right"}],
                   placement={"min_free_disk_bytes": 0, "filling_shards": 1})
    drain = site.run("sweep", "--until-drained", status=(0, 1))
    # What the full shard cannot even give up waits for it, whole in the root.
    waiting = {line["session"][0] for line in site.json("migrations")}
    assert chat.sessions_with_messages(site.root) <= waiting | {"live"}
    assert len(waiting) < len(SIZES) / 2 and bool(waiting) == ("left.db is full" in drain.stderr)
    disk.resize(16)
    audit.assert_nothing_lost(site)


@pytest.mark.parametrize("leaving", [0, 200 << 10, 700 << 10, 1500 << 10])
@with_private_mounts
def test_a_full_data_directory_is_named_and_the_work_resumes(site, leaving):
    chat.create(site, SIZES, live=["live"])
    disk = SmallDisk(site.data_dir, 32)
    site.configure(placement={"min_free_disk_bytes": 0})
    site.run("archive", "s000")
    disk.fill(leaving)
    assert " is full" in site.refused("sweep", "--until-drained")
    disk.empty()
    audit.assert_safe(site)
    audit.assert_nothing_lost(site)
