#!/usr/bin/env bash
# A node runs behind PgBouncer in session mode, and its errors name the settings that it needs.
source "$(dirname "$0")/../lib.sh"
source "$ROOT/.ci/services.sh"

debian_packages pgbouncer
start_postgres
postgres_port=${DATABASE_URL##*:}
echo '"agentdex" ""' >"$SCRATCH/users"

# behind SETTING...: starts a PgBouncer with these settings, and sets SERVE to a node's command.
behind() {
    local port as=()
    port=$(free_port)
    printf '%s\n' '[databases]' "postgres = host=127.0.0.1 port=${postgres_port%/*}" '[pgbouncer]' \
        'listen_addr = 127.0.0.1' "listen_port = $port" 'unix_socket_dir =' 'auth_type = trust' \
        "auth_file = $SCRATCH/users" "$@" >"$SCRATCH/$port.ini"
    # PgBouncer refuses to run as root.
    [ "$(id -u)" != 0 ] || as=(--user=postgres)
    /usr/sbin/pgbouncer "${as[@]}" "$SCRATCH/$port.ini" >"$SCRATCH/$port.log" 2>&1 &
    timeout 60 sh -c "until pg_isready --quiet --host=127.0.0.1 --port=$port; do sleep 0.2; done"
    NODE=127.0.0.1:$(free_port)
    SERVE=("$AGENTDEX" serve --listen "$NODE" --data-dir "$SCRATCH/data" --no-semantic --only-allowed
        --database-url "postgres://agentdex@127.0.0.1:$port/postgres")
}

is_refused_with_advice() {
    timeout 60 "${SERVE[@]}" >"$SCRATCH/refusal" 2>&1 || true
    cat "$SCRATCH/refusal"
    grep --quiet 'PgBouncer needs session mode' "$SCRATCH/refusal"
}

behind 'pool_mode = session' 'ignore_startup_parameters = extra_float_digits'
"${SERVE[@]}" >"$SCRATCH/node.log" 2>&1 &
node=$!
wait_for "http://$NODE/api/v1/changes" || { cat "$SCRATCH/node.log" && false; }
kill "$node" && wait "$node"
echo "A node runs in session mode."

behind 'pool_mode = session'
is_refused_with_advice
behind 'pool_mode = transaction' 'ignore_startup_parameters = extra_float_digits'
is_refused_with_advice
