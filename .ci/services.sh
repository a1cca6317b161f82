#!/usr/bin/env bash
# Throwaway PostgreSQL and Meilisearch on loopback, installed when missing.
#
#   bash .ci/services.sh cargo test    runs a command with both, and removes them afterwards
#
# A check can source this file after lib.sh instead, and start only what it needs.
[ -n "${SCRATCH:-}" ] || source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# Sets DATABASE_URL, and POSTGRES_COMMAND, which runs the server in the foreground.
prepare_postgres() {
    debian_packages postgresql
    local bin data=$SCRATCH/postgres port as=()
    bin=$(ls -d /usr/lib/postgresql/*/bin | sort -V | tail -1)
    port=$(free_port)
    mkdir "$data"
    # PostgreSQL refuses to run as root.
    if [ "$(id -u)" = 0 ]; then
        as=(setpriv --reuid=postgres --regid=postgres --clear-groups)
        chmod o+x "$SCRATCH" && chown postgres "$data"
    fi
    (cd / && "${as[@]}" "$bin/initdb" --no-sync --auth=trust --username=agentdex --encoding=UTF8 --locale=C "$data" >/dev/null)
    POSTGRES_COMMAND="${as[*]} $bin/postgres -D $data -h 127.0.0.1 -p $port -k $data -N 300"
    DATABASE_URL=postgres://agentdex@127.0.0.1:$port/postgres
}

start_postgres() {
    prepare_postgres
    $POSTGRES_COMMAND >"$SCRATCH/postgres.log" 2>&1 &
    timeout 60 sh -c "until pg_isready --quiet --dbname=$DATABASE_URL; do sleep 0.2; done"
}

# Sets MEILI_URL, and MEILI_COMMAND, which runs the server in the foreground.
prepare_meilisearch() {
    local prefix=$TOOLS/meilisearch data=$SCRATCH/meilisearch port
    [ -x "$prefix/bin/meilisearch" ] || micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge meilisearch=1.5.1 >&2
    port=$(free_port)
    MEILI_COMMAND="$prefix/bin/meilisearch --no-analytics --http-addr 127.0.0.1:$port --db-path $data/db --dump-dir $data/dumps --log-level WARN"
    MEILI_URL=http://127.0.0.1:$port
}

start_meilisearch() {
    prepare_meilisearch
    $MEILI_COMMAND >"$SCRATCH/meilisearch.log" 2>&1 &
    wait_for "$MEILI_URL/health"
}

if [ "${BASH_SOURCE[0]}" = "$0" ]; then
    start_postgres
    start_meilisearch
    AGENTDEX_TEST_DATABASE_URL=$DATABASE_URL AGENTDEX_TEST_MEILI_URL=$MEILI_URL "$@"
fi
