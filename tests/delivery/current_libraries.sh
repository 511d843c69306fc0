#!/usr/bin/env bash
# Builds against conda-forge's current releases of the libraries, in build/current, and runs the
# end-to-end tests that lean on them most. Arguments go to pytest in place of those. Needs micromamba.
set -euo pipefail
cd "$(dirname "$0")/../.."

# The compiler, and civetweb, which conda-forge lacks, are Debian's.
scripts/setup test
libraries=$PWD/build/current/libraries
micromamba create -qy -p "$libraries" -c conda-forge \
  libgrpc libprotobuf libabseil libpq 'libsqlite>=3.51.3' openssl zstd \
  cli11 fmt nlohmann_json prometheus-cpp 'spdlog>=1.15' tomlplusplus utfcpp
micromamba list -p "$libraries" | grep -E '^ *lib(grpc|protobuf|abseil) '

# Unoptimised, for speed. The libraries need their own libstdc++, which is newer than Debian's.
cmake -S . -B build/current -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$libraries" \
  -DCMAKE_CXX_FLAGS="-O0 -DNDEBUG" \
  -DCMAKE_EXE_LINKER_FLAGS="-L$libraries/lib -Wl,-rpath,$libraries/lib"
ninja -C build/current -k0 -j "$(nproc)" coldshard

if (($# == 0)); then
  set -- tests/e2e/test_{access,coordinators,life_cycle,service,tls,values,verbs}.py
fi
COLDSHARD=build/current/coldshard /usr/bin/python3 -m pytest -n 2 "$@"
