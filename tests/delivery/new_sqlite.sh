#!/usr/bin/env bash
# Runs the C++ tests, as scripts/test built them, on a newer SQLite: new_sqlite.sh LIBRARY
set -euo pipefail
library=$(realpath "$1")
cd "$(dirname "$0")/../.."

# A folder with nothing else in it, so that no other library is swapped.
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
ln -s "$library" "$folder/libsqlite3.so.0"

export LD_LIBRARY_PATH=$folder TEST_OLDEST_SQLITE=3051003 TMPDIR=/dev/shm
ctest --test-dir build/release --parallel $(($(nproc) + 1)) --label-exclude model \
  --output-on-failure --no-tests=error
