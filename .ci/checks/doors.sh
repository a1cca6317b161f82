# Real clients find agents through each standard door of a running demo.
. "$(dirname "$0")/../doors/lib.sh"

discovery=$(python_env discovery mcp==2.4.1 hf-discover==1.3.7)
port=$(free_port)
demo=http://127.0.0.1:$port
"$AGENTDEX" demo --listen "127.0.0.1:$port" --no-semantic >"$SCRATCH/demo.log" 2>&1 &
wait_for "$demo/readyz"
other=$(free_port)
serve "$other" --ard-peer "$demo/ard"

# It also waits until the demo's agents are probed, so it comes first.
"$PYTHON_1" "$DOORS/two_registries.py" "$demo" "http://127.0.0.1:$other"
"$PYTHON_1" "$DOORS/client_python_1.py" "$demo"
"$PYTHON_0_3" "$DOORS/client_python_0_3.py" "$demo"
node "$SCRATCH/client.mjs" "$demo"
"$discovery/python" "$DOORS/client_mcp.py" "$demo"
"$discovery/python" "$DOORS/client_ard.py" "$demo" "http://127.0.0.1:$other" "$SHARED/data/schemas"

"$PYTHON_1" "$ROOT/examples/orchestrator.py" "$demo" | tee "$SCRATCH/example"
for answer in "Skyward Weather: Saturday" "Briefly: In short: Saturday" "230 euros" "الشحنة"; do
    grep --quiet "$answer" "$SCRATCH/example"
done
