# Agents built on the official SDKs are probed as up with no task started, and answer the console.
. "$(dirname "$0")/../protocols/lib.sh"

agents=()
start_agent() {
    local port
    port=$(free_port)
    "$@" "$port" 2>"$SCRATCH/agent-$port.log" &
    wait_for "http://127.0.0.1:$port/runs" || { cat "$SCRATCH/agent-$port.log" && false; }
    agents+=("http://127.0.0.1:$port")
}
start_agent "$PYTHON_1" "$PROTOCOLS/agent_python_1.py"
start_agent "$PYTHON_0_3" "$PROTOCOLS/agent_python_0_3.py"
start_agent node "$SCRATCH/agent.mjs"

port=$(free_port)
serve "$port"
"$PYTHON_1" "$PROTOCOLS/probes.py" "http://127.0.0.1:$port" "${agents[@]}"
