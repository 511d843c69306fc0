#!/usr/bin/env python3
"""Runs clang-tidy on each file that build/release compiles, which must be up to date.

A file is passed over if it has been clean before with the same flags, headers, checks and
clang-tidy. Those are remembered in $XDG_CACHE_HOME/coldshard-tidy.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
BUILD = REPOSITORY / "build/release"
CLEAN = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "coldshard-tidy")


def output(*command: str) -> str:
    return subprocess.check_output(command, cwd=BUILD, text=True)


@functools.cache
def digest(file: str) -> bytes:
    return hashlib.sha256((BUILD / file).read_bytes()).digest()


def fingerprint(command: str) -> str:
    words = command.split()
    listing = output("ninja", "-t", "deps", words[words.index("-o") + 1])
    heading, *sources = listing.strip().splitlines()
    if "(VALID)" not in heading:
        sys.exit(f"build first: {heading}")
    whole = hashlib.sha256((output("clang-tidy", "--version") + command).encode())
    for file in [str(REPOSITORY / ".clang-tidy"), *sources]:
        whole.update(digest(file.strip()))
    return whole.hexdigest()


def is_clean(entry: dict[str, str]) -> bool:
    stamp = CLEAN / fingerprint(entry["command"])
    if not stamp.exists():
        done = subprocess.run(["clang-tidy", "--quiet", "-p", BUILD, entry["file"]],
                              capture_output=True, text=True)
        if done.returncode != 0:
            print(done.stdout, done.stderr, flush=True)
            return False
        stamp.touch()
    return True


def main() -> None:
    CLEAN.mkdir(parents=True, exist_ok=True)
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    ours = [each for each in entries if not Path(each["file"]).is_relative_to(BUILD / "proto")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        clean = sum(pool.map(is_clean, ours))
    print(f"clang-tidy: {clean} of {len(ours)} files are clean")
    sys.exit(0 if clean == len(ours) else 1)


if __name__ == "__main__":
    main()
