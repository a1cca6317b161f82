# Runs the curl, Python and JavaScript snippets that agent pages offer, with the official SDKs at both ends.
. "$(dirname "$0")/../browser/lib.sh"

PYTHON=$(python_env sdk-1 'a2a-sdk[http-server,signing]==1.4.1' uvicorn)/python
python_0_3=$(python_env sdk-0.3 'a2a-sdk[http-server,signing]==0.3.26' uvicorn)/python
modules=$(node_env snippets @a2a-js/sdk@1.3.0 express@5 undici@6)
export PYTHON PYTHONPYCACHEPREFIX=$TOOLS/pycache

# start_agent NAME COMMAND...: runs an agent, and exports its address as NAME.
start_agent() {
    local port
    port=$(free_port)
    "${@:2}" "$port" 2>"$SCRATCH/$1.log" &
    wait_for "http://127.0.0.1:$port/runs" || { cat "$SCRATCH/$1.log" && false; }
    export "$1=http://127.0.0.1:$port"
}
mkdir "$SCRATCH/agent"
ln -s "$modules/node_modules" "$SCRATCH/agent/node_modules"
cp "$ROOT/.ci/protocols/agent.mjs" "$SCRATCH/agent"
start_agent JAVASCRIPT_AGENT node "$SCRATCH/agent/agent.mjs"
start_agent PYTHON_1_AGENT "$PYTHON" "$ROOT/.ci/protocols/agent_python_1.py"
start_agent PYTHON_0_3_AGENT "$python_0_3" "$ROOT/.ci/protocols/agent_python_0_3.py"

# For mutual TLS, the gateway and its caller each have a certificate that only the other trusts.
for party in gateway caller; do
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$party" \
        -addext subjectAltName=IP:127.0.1.200 -keyout "$SCRATCH/$party.key" -out "$SCRATCH/$party.pem" 2>/dev/null
done

run_tests "$modules" snippets.mjs
