#!/usr/bin/env bash
# Usage: check.sh holds|ASSERTION [-DNAME=VALUE ...]
# Searches every state of the model. With ASSERTION, it succeeds only if that one is violated.
set -euo pipefail

expected=$1
model=$(dirname "$(realpath "$0")")/protocol.pml
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

spin "${@:2}" -a "$model"
cc -Og -w -DSAFETY -o pan pan.c
./pan -n | tee report
if [[ $expected == holds ]]; then
  grep -q 'errors: 0$' report && ! grep -qE 'Search not completed|depth too small' report
else
  grep -q "assertion violated.*$expected" report
fi
