#!/usr/bin/env python3
"""Removes each safety guard in turn, and fails unless its tests then do.

It edits the working tree while it runs, and puts each file back. Arguments pick guards by name.
"""

import re
import subprocess
import sys
from pathlib import Path

from guards import GUARDS, Guard

ROOT = Path(__file__).resolve().parents[2]


def build() -> None:
    command = ["cmake", "--build", "--preset", "test", "--target", "protocol_test"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)


def passes(tests: str) -> bool:
    command = [str(ROOT / "build/release/tests/protocol_test"), f"--gtest_filter={tests}"]
    return subprocess.run(command, capture_output=True).returncode == 0


def is_noticed(guard: Guard) -> bool:
    file = ROOT / guard.file
    original = file.read_text()
    mutated, count = re.subn(guard.pattern, guard.replacement, original)
    if count != 1:
        sys.exit(f"{guard.name}: its pattern matches {guard.file} {count} times")
    try:
        file.write_text(mutated)
        build()
        return not passes(guard.tests)
    finally:
        file.write_text(original)


def main() -> None:
    guards = [g for g in GUARDS if not sys.argv[1:] or any(a in g.name for a in sys.argv[1:])]
    build()
    if not passes(":".join(guard.tests for guard in guards)):
        sys.exit("the tests fail with every guard in place")
    missed = 0
    for guard in guards:
        noticed = is_noticed(guard)
        missed += not noticed
        print("red   " if noticed else "MISSED", guard.name, flush=True)
    build()
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
