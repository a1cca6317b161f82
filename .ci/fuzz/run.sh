#!/usr/bin/env bash
# Fuzzes one target with cargo-fuzz: bash .ci/fuzz/run.sh documents|requests [SECONDS]
set -euo pipefail
cd "$(dirname "$0")/../.."
corpus=.ci/fuzz/corpus/$1
mkdir -p "$corpus"
cp Cargo.lock .ci/fuzz/
split --lines 1 "tests/it/fuzz/$1.txt" "$corpus/seed-"
if [ "$1" = documents ]; then
    jq --compact-output '.card_text | fromjson' tests/vectors/signatures.jsonl | split --lines 1 - "$corpus/vector-"
fi
# The sanitizers need a nightly compiler, and agentdex has no unsafe code for them to watch.
cargo fuzz run --fuzz-dir .ci/fuzz --sanitizer none --codegen-units 16 "$1" -- \
    -max_total_time="${2:-600}" -max_len=8192 -timeout=10 -rss_limit_mb=1024
