"""Black-box tests of the real binary: /usr/bin/python3 -m pytest -n 2 tests/e2e

The binary is $COLDSHARD, or build/release/coldshard. With --journal=postgres, each site keeps its
journal in PostgreSQL. Tests that are marked `both_journals` run on each kind in any case.
"""
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.postgres import Server  # noqa: E402
from support.process import REPOSITORY  # noqa: E402
from support.site import Site  # noqa: E402

STUBS_VARIABLE = "E2E_GRPC_STUBS"
JOURNAL_KINDS = ["embedded", "postgres"]


def pytest_addoption(parser):
    parser.addoption("--journal", choices=JOURNAL_KINDS, default="embedded")


def pytest_configure(config):
    """Generates the gRPC stubs once: xdist's workers inherit the variable."""
    config.addinivalue_line("markers", "both_journals: runs on SQLite's and on PostgreSQL's")
    if STUBS_VARIABLE not in os.environ:
        stubs = os.environ[STUBS_VARIABLE] = tempfile.mkdtemp(prefix="coldshard-stubs-")
        config.add_cleanup(lambda: shutil.rmtree(stubs))
        protos = REPOSITORY / "proto"
        subprocess.run(
            ["protoc", f"-I{protos}", f"--python_out={stubs}", f"--grpc_out={stubs}",
             f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}",
             *protos.glob("coldshard/v1/*.proto")], check=True)
    sys.path.insert(0, os.environ[STUBS_VARIABLE])
    # Children exec at once, so gRPC need not stop its threads around each fork.
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_journals"):
        metafunc.parametrize("journal_kind", JOURNAL_KINDS)


@pytest.fixture
def journal_kind(request):
    return request.config.getoption("journal")


@pytest.fixture(scope="session")
def postgres():
    with Server() as server:
        yield server


@pytest.fixture
def site(tmp_path: Path, request, journal_kind):
    with Site(tmp_path / "site") as site:
        if journal_kind == "postgres":
            site.share_journal(request.getfixturevalue("postgres").create_database())
        yield site
