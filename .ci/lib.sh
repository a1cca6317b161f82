# Shared by the scripts in .ci/checks, each of which also runs alone: bash .ci/checks/NAME.sh
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
AGENTDEX=${AGENTDEX:-$ROOT/target/debug/agentdex}
# Public test data, which is not part of the repository.
SHARED=${SHARED:-$ROOT/../shared}
# Downloaded tools and the model, kept between runs.
TOOLS=${TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/agentdex-ci}
SCRATCH=$(mktemp -d)
mkdir -p "$TOOLS"

finish() {
    jobs -p | xargs -r kill 2>/dev/null || true
    wait
    rm -rf "$SCRATCH"
}
trap finish EXIT

# leave_out TEXT: says that a check was not run, now and at the end of .ci/run.
leave_out() {
    echo "Left out: $1" >&2
    echo "$1" >>"${LEFT_OUT:-/dev/null}"
}

# has_shared_data CHECK: succeeds if the public test data is there, and otherwise leaves CHECK out.
# Only the folder is looked for, so a file that is missing from it fails its check.
has_shared_data() {
    [ -d "$SHARED" ] && return
    leave_out "$1, because there is no folder of public test data at $SHARED"
    return 1
}

# python_env NAME REQUIREMENT...: prints the bin folder of a virtual environment that holds them.
python_env() {
    local dir=$TOOLS/python-$1
    shift
    if [ "$(cat "$dir/installed" 2>/dev/null)" != "$*" ]; then
        python3 -m venv --clear "$dir" >&2 && "$dir/bin/pip" install --quiet --no-compile "$@" >&2 || return
        echo "$*" >"$dir/installed"
    fi
    echo "$dir/bin"
}

# node_env NAME PACKAGE...: prints a folder whose node_modules holds them.
node_env() {
    local dir=$TOOLS/node-$1
    shift
    if [ "$(cat "$dir/installed" 2>/dev/null)" != "$*" ]; then
        mkdir -p "$dir" && npm install --prefix "$dir" --silent --no-audit --no-fund "$@" >&2 || return
        echo "$*" >"$dir/installed"
    fi
    echo "$dir"
}

# conda_env NAME PACKAGE...: prints the bin folder of an environment that holds them.
conda_env() {
    local dir=$TOOLS/conda-$1
    shift
    if [ "$(cat "$dir/installed" 2>/dev/null)" != "$*" ]; then
        rm -rf "$dir" && micromamba create --quiet --yes --prefix "$dir" --channel conda-forge "$@" >&2 || return
        echo "$*" >"$dir/installed"
    fi
    echo "$dir/bin"
}

# debian_packages PACKAGE...: installs those that are missing.
debian_packages() {
    dpkg -s "$@" >/dev/null 2>&1 && return
    local sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -qq >&2
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >&2
}

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# wait_for URL: waits up to a minute for a successful answer.
wait_for() {
    curl --silent --fail --output /dev/null --retry 60 --retry-delay 1 --retry-all-errors "$1"
}
