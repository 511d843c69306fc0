# See docs/deploying.md. The base must be Debian 12.
ARG BASE_IMAGE=debian:12-slim
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

# Debian's SQLite has the WAL-reset race. Builds with ICU are ruled out: their lower(), upper() and
# LIKE would disagree with the application's about what belongs in its indexes.
FROM ${MICROMAMBA_IMAGE} AS sqlite
RUN MAMBA_PINNED_PACKAGES='icu<0' \
    micromamba create -qy -p /tmp/sqlite -c conda-forge 'libsqlite>=3.51.3' \
 && cp -L /tmp/sqlite/lib/libsqlite3.so.0 /tmp/

FROM ${BASE_IMAGE} AS build
WORKDIR /src
COPY scripts/setup scripts/
RUN scripts/setup package
COPY . .
ARG CCACHE_DIR=/var/cache/ccache
ARG CMAKE_FLAGS=
RUN --mount=type=cache,target=/var/cache/ccache \
    cmake --preset release ${CMAKE_FLAGS} \
 && cmake --build --preset release --parallel "$(nproc)" \
 && cpack --preset release

FROM ${BASE_IMAGE}
COPY --from=sqlite /tmp/libsqlite3.so.0 /opt/sqlite/
# Any user may write to the volume, as the container has to run as the owner of the database.
RUN --mount=type=bind,from=build,source=/src/build/release/packages,target=/mnt \
    groupadd --gid 10001 coldshard \
 && useradd --uid 10001 --gid 10001 --no-log-init --home-dir /var/lib/coldshard coldshard \
 && install -d -o coldshard -g coldshard -m 1777 /var/lib/coldshard \
 && apt-get update -q \
 && DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends /mnt/coldshard_*.deb \
 && apt-get clean && rm -rf /var/lib/apt/lists/* \
 && echo /opt/sqlite >/etc/ld.so.conf.d/00-sqlite.conf && ldconfig

USER 10001:10001
VOLUME /var/lib/coldshard
WORKDIR /var/lib/coldshard
# So that the root file system can be read-only. `compact` needs as much room here as the database.
ENV TMPDIR=/var/lib/coldshard
HEALTHCHECK --interval=10s --timeout=10s --start-period=1m CMD ["coldshard", "health"]
ENTRYPOINT ["coldshard"]
CMD ["serve"]
