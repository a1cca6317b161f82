# Real clients find agents through each standard protocol of a running demo.
. "$(dirname "$0")/../protocols/lib.sh"

discovery=$(python_env discovery mcp==2.4.1 hf-discover==1.3.7)
port=$(free_port)
demo=http://127.0.0.1:$port
"$AGENTDEX" demo --listen "127.0.0.1:$port" --no-semantic >"$SCRATCH/demo.log" 2>&1 &
wait_for "$demo/readyz"
other=$(free_port)
serve "$other" --ard-peer "$demo/ard"

# It also waits until the demo's agents are probed, so it comes first.
"$PYTHON_1" "$PROTOCOLS/two_registries.py" "$demo" "http://127.0.0.1:$other"
"$PYTHON_1" "$PROTOCOLS/client_python_1.py" "$demo"
"$PYTHON_0_3" "$PROTOCOLS/client_python_0_3.py" "$demo"
node "$SCRATCH/client.mjs" "$demo"
"$discovery/python" "$PROTOCOLS/client_mcp.py" "$demo"
if has_shared_data "the ARD client and ARD's schema"; then
    "$discovery/python" "$PROTOCOLS/client_ard.py" "$demo" "http://127.0.0.1:$other" "$SHARED/data/schemas"
fi

"$PYTHON_1" "$ROOT/examples/orchestrator.py" "$demo" | tee "$SCRATCH/example"
for answer in "Skyward Weather: Saturday" "Briefly: In short: Saturday" "230 euros" "الشحنة"; do
    grep --quiet "$answer" "$SCRATCH/example"
done
