#!/usr/bin/env bash
# On real agent frameworks, the registry's verdict agrees with the framework's own client, and no probe
# starts a task. The example and the documented recipes work on a private registry, and keep its key.
source "$(dirname "$0")/../protocols/lib.sh"

# Agno needs a2a-sdk 0.3, and ADK takes 1.x.
current=$(python_env frameworks-1 'a2a-sdk[http-server]==1.4.1' grpcio==1.86.1 grpcio-status==1.86.1 \
    google-adk==2.17.1 fasta2a==2.1.1)/python
older=$(python_env frameworks-0.3 'a2a-sdk[http-server]==0.3.26' grpcio==1.86.1 uvicorn \
    agno==3.1.10 python-multipart flask)/python
# Its requirements include the clients of every model provider, which it runs without.
"$older" -m pip install --quiet --no-compile --no-deps python-a2a==0.5.10

# The frameworks take several times as long to import without their bytecode.
unset PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX=$TOOLS/pycache PYTHONWARNINGS=ignore AGNO_TELEMETRY=false SCRATCH
cp "$PROTOCOLS"/frameworks/*.mjs "$SCRATCH"

port=$(free_port)
serve "$port" --private
export AGENTDEX_SERVER=http://127.0.0.1:$port
cd "$SCRATCH" || exit
for script in on_sdk_1 on_sdk_js on_adk on_fasta2a callers; do
    "$current" "$PROTOCOLS/frameworks/$script.py"
done
for script in on_sdk_0_3 on_agno on_python_a2a; do
    "$older" "$PROTOCOLS/frameworks/$script.py"
done
