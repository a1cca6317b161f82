#!/usr/bin/env bash
# Real deliveries verify in the Standard Webhooks libraries for Python and JavaScript.
source "$(dirname "$0")/../lib.sh"

python=$(python_env webhooks standardwebhooks==1.1.0)/python
node_dir=$(node_env webhooks standardwebhooks@1.1.1)
# Node resolves packages from the script's own folder.
cp "$ROOT/.ci/drills/verify_webhooks.mjs" "$SCRATCH" && ln -s "$node_dir/node_modules" "$SCRATCH/node_modules"
AGENTDEX=$(realpath "$AGENTDEX") SCRATCH=$SCRATCH "$python" -B "$ROOT/.ci/drills/verify_webhooks.py"
