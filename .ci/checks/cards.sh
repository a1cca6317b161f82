#!/usr/bin/env bash
# Real cards, served from loopback: each is listed and found, or refused with its cause.
. "$(dirname "$0")/../lib.sh"
has_shared_data "reading real cards" || exit 0

port=$(free_port)
token=cards-check-admin-token
"$AGENTDEX" serve --listen "127.0.0.1:$port" --data-dir "$SCRATCH/data" --admin-token "$token" \
    --no-semantic --only-allowed --allow 127.0.1.0/24 >"$SCRATCH/log" 2>&1 &
wait_for "http://127.0.0.1:$port/readyz" || { cat "$SCRATCH/log"; exit 1; }
python3 "$ROOT/.ci/cards/register.py" "$SHARED/data/cards" "http://127.0.0.1:$port" "$token"
