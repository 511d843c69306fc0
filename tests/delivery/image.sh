#!/usr/bin/env bash
# Builds the container image and tries it out, as root, with no engine and no registry: the two
# images that it starts from are made here. They and the layers are kept in build/image.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=tests/delivery/drain.sh
source "$PWD/tests/delivery/drain.sh"

scripts/setup image
storage=(--storage-driver vfs --root "$PWD/build/image/root" --runroot "$PWD/build/image/run")
export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
buildah() { command buildah "${storage[@]}" "$@"; }
scratch=$(mktemp -d)
server=
finish() {
  if [[ -n $server ]]; then
    kill "$server" || true
    wait "$server" || true # buildah kills it, and says so.
  fi
  buildah rm --all >/dev/null
  rm -rf "$scratch"
}
trap finish EXIT

if ! buildah inspect --type image localhost/micromamba &>/dev/null; then
  mmdebstrap --quiet --variant=minbase bookworm "$scratch/base.tar"
  base=$(buildah from scratch)
  buildah add --quiet "$base" "$scratch/base.tar" /
  buildah commit --quiet "$base" localhost/debian
  for file in "$(command -v micromamba):/bin/" /etc/ssl/certs/ca-certificates.crt:/etc/ssl/certs/; do
    buildah copy --quiet "$base" "${file%:*}" "${file##*:}"
  done
  buildah commit --quiet --rm "$base" localhost/micromamba
fi

# With this machine's ccache and the flags of scripts/test, so that little is compiled twice.
buildah bud --layers --pull-never --tag localhost/coldshard \
  --build-arg BASE_IMAGE=localhost/debian --build-arg MICROMAMBA_IMAGE=localhost/micromamba \
  --volume "$(ccache --get-config cache_dir):/ccache" --build-arg CCACHE_DIR=/ccache \
  --build-arg CMAKE_FLAGS=-DCMAKE_COMPILE_WARNING_AS_ERROR=ON .

echo "== As it is configured"
buildah inspect --type image localhost/coldshard >"$scratch/image.json"
# setting PATH prints each word of that part of the image's config.
setting() {
  sqlite3 :memory: "SELECT value FROM json_each(readfile('$scratch/image.json'), '$.Docker.config.$1')"
}
mapfile -t serve < <(setting Entrypoint && setting Cmd)
mapfile -t health < <(setting Healthcheck.Test | tail -n +2)
container=$(buildah from --pull-never localhost/coldshard)
# Otherwise buildah mounts either that volume or ours, by chance.
buildah config --volume /var/lib/coldshard- "$container"
user=$(buildah run "$container" id -u)
((user != 0))
# buildah has no --read-only, so this takes away all that the user could write to.
buildah run --user 0 "$container" find / -xdev ! -type l '(' -perm -o+w -o -user "$user" ')' \
  '(' -type d -o -type f ')' -exec chmod a-w {} +

mkdir "$scratch"/{volume,app}
make_database "$scratch/app/app.db"
chown --recursive "$user" "$scratch"/{volume,app}
# The container has this machine's network, on which the default port may be taken.
monitor=127.0.0.1:$(/usr/bin/python3 -c \
  'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
run=(run --volume "$scratch/volume:/var/lib/coldshard" --volume "$scratch/app:/srv/root"
  --env "COLDSHARD_SERVICE_METRICS_LISTEN=$monitor" "$container" --)
coldshard() { buildah "${run[@]}" coldshard "$@"; }

coldshard init /srv/root/app.db
if buildah "${run[@]}" "${health[@]}" 2>/dev/null; then
  echo "The health check passes with no service." >&2
  exit 1
fi
command buildah "${storage[@]}" "${run[@]}" "${serve[@]}" &
server=$!
await "$server" buildah "${run[@]}" "${health[@]}"
sqlite=$(curl --silent --fail --noproxy '*' "http://$monitor/metrics" |
  grep -Po 'sqlite_version="\K[^"]+')
echo "Healthy as user $user, on SQLite $sqlite"
dpkg --compare-versions "$sqlite" ge 3.51.3
drain_and_restore "$scratch/app/app.db"
coldshard compact
coldshard backup --out backup
buildah images localhost/coldshard
