"""The independent audit (tests/audit/audit.h), run on a site where no coldshard is writing."""
import json
import os
import subprocess

from support.process import REPOSITORY

AUDIT = os.environ.get("COLDSHARD_AUDIT", REPOSITORY / "build/release/tests/audit/audit")


def findings(site, stage, feed=None):
    """`stage` is "safe", "settled" or "restored". `feed` is all that `feed --json` printed."""
    name = site.project["name"]
    request = {
        "stage": stage,
        "project": name,
        "root": site.root.path,
        "journal": site.journal_file(),
        "shards": sorted((site.data_dir / "shards" / name).glob("*.db")),
        "twin": site.twin.path,
        "session_of": {table: ", ".join(sql) for table, sql in site.session_columns().items()},
    } | ({} if feed is None else {"feed": feed})
    done = subprocess.run(
        [AUDIT], input=json.dumps(request, default=str), capture_output=True, text=True)
    assert done.returncode == (1 if done.stdout else 0), done.stderr
    return done.stdout.splitlines()


def assert_safe(site):
    """Holds at every instant, so also straight after a crash."""
    assert findings(site, "safe") == []


def assert_nothing_lost(site):
    """Lets the site settle and restores every session, with the audit after each."""
    site.drain()
    site.run("gc")
    feed = site.json("feed") if site.project.get("feed", {}).get("enabled") else None
    assert findings(site, "settled", feed) == []
    site.run("restore", "--all")
    assert findings(site, "restored") == []
