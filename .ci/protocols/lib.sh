# The official SDKs, and a registry that reaches loopback only.
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

PROTOCOLS=$ROOT/.ci/protocols
PYTHON_1=$(python_env sdk-1 'a2a-sdk[http-server,signing]==1.4.1' uvicorn)/python
PYTHON_0_3=$(python_env sdk-0.3 'a2a-sdk[http-server,signing]==0.3.26' uvicorn)/python
export PYTHONDONTWRITEBYTECODE=1
export AGENTDEX_ADMIN_TOKEN=a-token-for-these-checks-only

# Node looks for packages beside the script.
modules=$(node_env sdk @a2a-js/sdk@1.3.0 express@5)/node_modules
ln -s "$modules" "$SCRATCH/node_modules"
cp "$PROTOCOLS"/*.mjs "$SCRATCH"

# serve PORT [OPTION...]: starts an empty registry.
serve() {
    "$AGENTDEX" serve --listen "127.0.0.1:$1" --data-dir "$SCRATCH/data-$1" --no-semantic \
        --only-allowed --allow 127.0.0.1/32 "${@:2}" >"$SCRATCH/serve-$1.log" 2>&1 &
    wait_for "http://127.0.0.1:$1/readyz" || { cat "$SCRATCH/serve-$1.log" && false; }
}
