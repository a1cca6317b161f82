#!/usr/bin/env bash
# Relevance on the public sets must not drop. It also runs the tests that need the models or Meilisearch.
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
source "$ROOT/.ci/services.sh"
cd "$ROOT"

# The models' layers are agentdex's own code, and are over ten times slower unless it is optimised.
optimised=(--config=profile.dev.package.agentdex.{opt-level=1,debug-assertions=false})

MEILI_KEY=key-of-a-throwaway-server
MEILI_MASTER_KEY=$MEILI_KEY start_meilisearch
MODEL_DIR=$TOOLS/model MEILI_URL=$MEILI_URL MEILI_KEY=$MEILI_KEY \
    cargo test --locked "${optimised[@]}" --test it -- --ignored search:: --skip search::router
has_shared_data "relevance on the public sets" || exit 0
measure() {
    cargo test --locked "${optimised[@]}" --bench relevance -- --check --quick --model-dir "$TOOLS/model" "$@"
}
measure "$SHARED"/data/relevance/{real-cards,toole}
# An English search uses only the small model, and the others would take many minutes over this set.
measure --models small "$SHARED/data/relevance/seal"
