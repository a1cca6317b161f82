# Runs the curl, Python and JavaScript snippets that agent pages offer, with the official SDKs.
. "$(dirname "$0")/../browser/lib.sh"

PYTHON=$(python_env sdk-1 'a2a-sdk[http-server,signing]==1.4.1' uvicorn)/python
export PYTHON
run_tests "$(node_env sdk @a2a-js/sdk@1.3.0 express@5)" snippets.mjs
