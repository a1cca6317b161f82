# Crashes, restarts, a full disk, floods and a clock that jumps, against real processes. Arguments name single drills.
source "$(dirname "$0")/../lib.sh"
source "$ROOT/.ci/services.sh"
prepare_postgres
prepare_meilisearch
debian_packages libfaketime
LIBFAKETIME=$(dpkg -L libfaketime | grep 'libfaketimeMT\.so')
# A flood holds thousands of sockets.
ulimit -n "$(ulimit -Hn)"
export LIBFAKETIME AGENTDEX SCRATCH DATABASE_URL POSTGRES_COMMAND MEILI_URL MEILI_COMMAND
python3 -B "$ROOT/.ci/drills/drills.py" "$@"
