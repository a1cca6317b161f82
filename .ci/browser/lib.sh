# The demo and an empty registry, both reaching loopback only, and the scripts of this folder.
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

export SHARED AGENTDEX_ADMIN_TOKEN=a-token-for-these-checks-only

# start NAME COMMAND [OPTION...]: runs agentdex, and exports its address as NAME.
start() {
    local address
    address=127.0.0.1:$(free_port)
    "$AGENTDEX" "${@:2}" --listen "$address" --no-semantic --rate-limit 100000 >"$SCRATCH/$1.log" 2>&1 &
    wait_for "http://$address/readyz" || { cat "$SCRATCH/$1.log" && false; }
    export "$1=http://$address"
}

start DEMO demo
start REGISTRY serve --data-dir "$SCRATCH/data" --only-allowed --allow 127.0.1.0/24

# run_tests MODULES FILE...: Node looks for packages beside the script.
run_tests() {
    ln -s "$1/node_modules" "$SCRATCH/node_modules"
    cp "$ROOT"/.ci/browser/*.mjs "$SCRATCH"
    for file in "${@:2}"; do
        node --test-reporter=spec "$SCRATCH/$file"
    done
}
