#!/usr/bin/env bash
# Every dependency has a licence and a source that deny.toml allows, and no security advisory.
source "$(dirname "$0")/../lib.sh"
cd "$ROOT"

deny=$(conda_env deny cargo-deny=0.19.0)/cargo-deny
"$deny" --locked check licenses bans sources

if timeout 120 "$deny" fetch db 2>"$SCRATCH/fetch.log"; then
    "$deny" --locked check advisories
elif [ -n "${REQUIRE_ADVISORIES:-}" ]; then
    cat "$SCRATCH/fetch.log" >&2
    exit 1
else
    leave_out "security advisories (cargo deny), because the advisory database could not be fetched"
fi
