#!/usr/bin/env bash
# Builds a clone of the last commit, and installs it twice outside any checkout: with
# `cmake --install`, and from its Debian packages. Each must drain a database, and serve a separate
# CMake project that links the client. The packages go into a folder, not into this system.
set -euo pipefail
cd "$(dirname "$0")/../.."
checkout=$PWD
# shellcheck source=tests/delivery/drain.sh
source "$checkout/tests/delivery/drain.sh"

scripts/setup package delivery
scratch=$(mktemp -d)
server=
finish() {
  if [[ -n $server ]]; then
    kill "$server"
  fi
  rm -rf "$scratch"
}
trap finish EXIT
cd "$scratch"

git -c advice.detachedHead=false clone --quiet "file://$checkout" clone
(
  cd clone
  # With the flags of scripts/test, so that ccache has every object.
  cmake --preset release --log-level=WARNING -DCMAKE_COMPILE_WARNING_AS_ERROR=ON >/dev/null
  cmake --build --preset release --parallel "$(nproc)" | tail -n 20
  cmake --install build/release --prefix "$scratch/prefix" >/dev/null
  cpack --preset release
)
mv clone/build/release/packages/*.deb clone/examples/cpp .
rm -rf clone

coldshard() { "$prefix/bin/coldshard" "$@"; }

echo "== Installed with cmake --install"
prefix=$scratch/prefix
mkdir from-source
make_database from-source/app.db
(cd from-source && coldshard init app.db && drain_and_restore app.db)

echo "== Installed from the packages"
apt-get install --simulate --quiet ./*.deb >/dev/null
system=$scratch/system
mkdir -p "$system"/{etc/coldshard,srv,var/lib/dpkg}
# apt has just resolved the dependencies, which the folder's empty database does not have.
package() { dpkg --root="$system" --log=/dev/null --force-{depends,not-root,script-chrootless} "$@"; }
package --install ./*.deb &>dpkg.log || { cat dpkg.log && exit 1; }
grep '^coldshard:' "$system/etc/passwd"
prefix=$system/usr

unit=$prefix/lib/systemd/system/coldshard.service
sed "s|^ExecStart=|&$prefix/bin/|" "$unit" >coldshard.service
systemd-analyze verify --man=no ./coldshard.service 2>&1 | diff - /dev/null
systemd-analyze security --offline=yes --threshold=20 "$unit" | tail -n 1

cd "$system/etc/coldshard"
make_database "$system/srv/app.db"
coldshard init "$system/srv/app.db"
sed -i "s|^data_dir = .*|data_dir = \"$system/var/lib/coldshard\"|" coldshard.toml
read -ra command < <(sed -n "s|^ExecStart=||; T; s| /| $system/|g; s| \$SERVE_FLAGS||p" "$unit")
env -C / COLDSHARD_SERVICE_METRICS_LISTEN= COLDSHARD_SERVICE_LOG_LEVEL=warning \
  "$prefix/bin/${command[0]}" "${command[@]:1}" &
server=$!
await "$server" test -S "$system/var/lib/coldshard/coldshard.sock"
drain_and_restore "$system/srv/app.db"
kill "$server"
wait "$server"
server=

echo "== A project of its own links the packaged client"
cd "$scratch"
cmake -S cpp -B cpp/build -G Ninja -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
cmake --build cpp/build
mkdir built-in
env -C built-in COLDSHARD_SERVICE_METRICS_LISTEN= COLDSHARD_SERVICE_LOG_LEVEL=warning \
  "$prefix/bin/coldshard" serve &
server=$!
await "$server" test -S built-in/data/coldshard.sock
cpp/build/chat "unix:$scratch/built-in/data/coldshard.sock" | grep 'user: Hello from C++'

echo "== Purging the packages keeps the archive"
package --purge coldshard libcoldshard-dev >/dev/null
test ! -e "$prefix/bin/coldshard"
test -s "$system/var/lib/coldshard/shards/app/shard-1.db"
