#!/usr/bin/env bash
# Clones take no first places, and real cards of different agents are not called copies.
# Arguments go to `agentdex serve` in place of --no-semantic, as in `--model-dir DIR`.
source "$(dirname "$0")/../lib.sh"
has_shared_data "clones of public cards" || exit 0

token=clones-check-admin-token
for kind in one-site many-sites real; do
    address=127.0.0.1:$(free_port)
    "$AGENTDEX" serve --listen "$address" --data-dir "$SCRATCH/$kind" --admin-token "$token" \
        "${@:---no-semantic}" --no-probes --only-allowed --allow 127.0.0.0/22 >"$SCRATCH/log" 2>&1 &
    wait_for "http://$address/readyz" || { cat "$SCRATCH/log"; exit 1; }
    timeout 1200 python3 "$ROOT/.ci/cards/clones.py" "$SHARED/data" "http://$address" "$token" "$kind"
    kill $! && wait $!
done
