"""Starts what Compose and Helm render as real processes: /usr/bin/python3 -m pytest tests/delivery

Needs docker-compose and helm, and no container engine or cluster.
"""
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))
pytest.register_assert_rewrite("stage", "support")

from stage import Stage  # noqa: E402


@pytest.fixture
def stage(tmp_path_factory):
    # A short path, as sockets go under it.
    with Stage(tmp_path_factory.mktemp("stage")) as stage:
        yield stage
