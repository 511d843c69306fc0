#!/usr/bin/env python3
"""Removes each safety guard in turn, and fails unless its tests then do.

A changed copy of one file is compiled and linked ahead of the rest of a test program, so neither
the sources nor the build change. The test programs must be built already.
"""

import argparse
import functools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from guards import GUARDS, Guard

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build/release"


class Unfit(Exception):
    """The guard's entry no longer fits the code or its tests."""


def mutate(guard: Guard) -> str:
    source, count = re.subn(guard.pattern, guard.replacement, (ROOT / guard.file).read_text())
    if count != guard.places:
        raise Unfit(f"its pattern matches {guard.file} {count} times, not {guard.places}")
    return source


def run(command: list[str]) -> str:
    done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True)
    if done.returncode != 0:
        raise Unfit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


@functools.cache
def compiler_for(file: str) -> list[str]:
    """The compiler and flags that the build uses for `file`, or for the unity file that has it."""
    path = str(ROOT / file)
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = entry["file"]
        if source == path or ("/Unity/" in source and path in Path(source).read_text()):
            words = shlex.split(entry["command"])
            return words[: words.index("-o")]
    raise Unfit(f"the build does not compile {file}")


@functools.cache
def linker_for(program: str) -> list[str]:
    words = shlex.split(run(["ninja", "-t", "commands", "-s", f"tests/{program}"]))
    words = words[words.index("&&") + 1 :]
    return words[: words.index("&&")]


def passes(program: Path, tests: str) -> bool:
    # It stops at the first failure, since what is broken by then may never settle.
    command = [str(program), f"--gtest_filter={tests}", "--gtest_break_on_failure"]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, capture_output=True, timeout=120, cwd=folder,
                              env=os.environ | {"TMPDIR": folder})
    if b"[ RUN " not in done.stdout:
        raise Unfit(f"no test ran for {tests}")
    return done.returncode == 0


def is_noticed(guard: Guard) -> bool:
    if not passes(BUILD / "tests" / guard.program, guard.tests):
        raise Unfit("its tests fail with the guard in place")
    with tempfile.TemporaryDirectory() as folder:
        source, code, program = (Path(folder, name) for name in ("mutant.cc", "mutant.o", "mutant"))
        source.write_text(mutate(guard))
        run([*compiler_for(guard.file), "-O0", "-w", "-c", str(source), "-o", str(code)])
        linker, *arguments = linker_for(guard.program)
        # Of two definitions the first is used, and so is the last -o.
        run([linker, "-Wl,--allow-multiple-definition", str(code), *arguments, "-o", str(program)])
        return not passes(program, guard.tests)


def judge(guard: Guard, patterns_only: bool) -> bool:
    try:
        sound = bool(mutate(guard)) if patterns_only else is_noticed(guard)
        verdict = "MISSED" if not sound else "fits" if patterns_only else "red"
    except (Unfit, subprocess.TimeoutExpired) as error:
        sound, verdict = False, f"UNFIT: {error}"
    print(f"{guard.name}: {verdict}", flush=True)
    return sound


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the guards whose names have one of these")
    parser.add_argument("--patterns", action="store_true", help="only see that they still match")
    options = parser.parse_args()
    guards = [g for g in GUARDS if any(word in g.name for word in options.words or [""])]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sound = sum(pool.map(lambda guard: judge(guard, options.patterns), guards))
    print(f"{sound} of {len(guards)} guards pass the check")
    sys.exit(0 if guards and sound == len(guards) else 1)


if __name__ == "__main__":
    main()
