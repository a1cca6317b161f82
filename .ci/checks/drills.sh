# Crashes, restarts, a full disk and overload, against real processes. Arguments name single drills.
source "$(dirname "$0")/../lib.sh"
source "$ROOT/.ci/services.sh"
prepare_postgres
prepare_meilisearch
export AGENTDEX SCRATCH DATABASE_URL POSTGRES_COMMAND MEILI_URL MEILI_COMMAND
python3 -B "$ROOT/.ci/drills/drills.py" "$@"
