#!/usr/bin/env bash
# Signs in at a real OpenID provider with Chromium, and gets in with its tokens from the official
# MCP client and the command line. With SCREENSHOTS=DIR it also saves a picture of each page.
source "$(dirname "$0")/../lib.sh"
source "$ROOT/.ci/sign-in/lib.sh"

command -v chromium >/dev/null || debian_packages chromium
CHROMIUM=$(command -v chromium)
address=127.0.0.1:$(free_port)
export CHROMIUM REGISTRY=http://$address AGENTDEX_ADMIN_TOKEN=a-token-for-these-checks-only

start_provider "$REGISTRY"
"$AGENTDEX" serve --listen "$address" --data-dir "$SCRATCH/data" --no-semantic --private \
    --only-allowed --allow 127.0.1.0/24 --config "$SCRATCH/provider/agentdex.toml" >"$SCRATCH/serve.log" 2>&1 &
wait_for "$REGISTRY/readyz" || { cat "$SCRATCH/serve.log" && false; }

"$(python_env discovery mcp==2.4.1 hf-discover==1.3.7)/python" "$ROOT/.ci/sign-in/client_mcp.py" "$REGISTRY" "$PROVIDER"

# Node looks for packages beside the script.
ln -s "$(node_env browser playwright-core@1.66.1 axe-core@4.14.1)/node_modules" "$SCRATCH/node_modules"
cp "$ROOT"/.ci/browser/*.mjs "$SCRATCH"
node --test-reporter=spec "$SCRATCH/sign-in.mjs"

token=$(curl --silent --fail --user job:a-secret-for-these-checks-only "$PROVIDER/token" \
    --data grant_type=client_credentials --data-urlencode "resource=$REGISTRY" |
    python3 -c 'import json, sys; print(json.load(sys.stdin)["access_token"])')
AGENTDEX_TOKEN=$token "$AGENTDEX" search --server "$REGISTRY" refund | grep "Refund Desk"
