#!/usr/bin/env bash
# The packaged crate installs with cargo, and as a wheel with pip. Each binary then runs from an empty
# folder outside the checkout.
source "$(dirname "$0")/../lib.sh"
cd "$ROOT"
maturin=$(python_env wheel maturin==1.17.3)/maturin

cargo package --locked --no-verify --allow-dirty --quiet
tar -xf target/package/agentdex-*.crate -C "$SCRATCH"
package=$(echo "$SCRATCH"/agentdex-*/)
# A copy of the build folder saves compiling the dependencies again, and the wheel takes the same binary.
export CARGO_TARGET_DIR=$SCRATCH/target
mkdir -p "$CARGO_TARGET_DIR/debug"
cp -a --reflink=auto target/debug/{.fingerprint,build,deps} "$CARGO_TARGET_DIR/debug/"
cargo install --locked --debug --quiet --path "$package" --root "$SCRATCH/cargo"
(cd "$package" && "$maturin" build --quiet --compression-method stored --out "$SCRATCH/wheels")
rm -r "$package" "$CARGO_TARGET_DIR"
python3 -m venv "$SCRATCH/pip"
"$SCRATCH/pip/bin/pip" install --quiet --no-index "$SCRATCH"/wheels/agentdex-*.whl

# start COMMAND...: runs a server, checks that it has its files, and leaves its address in $address.
start() {
    address=127.0.0.1:$(free_port)
    "$@" --listen "$address" --no-semantic --log error &
    wait_for "http://$address/readyz"
    stylesheet=$(curl --silent --fail "http://$address/" | grep -o '/static/[^"]*\.css[^"]*' | sed -n 1p)
    for path in "$stylesheet" /docs/swagger-ui.css /api/v1/stats; do
        curl --silent --show-error --fail --output /dev/null "http://$address$path"
    done
}

for installer in cargo pip; do
    agentdex=$SCRATCH/$installer/bin/agentdex
    mkdir "$SCRATCH/empty-$installer" && cd "$SCRATCH/empty-$installer"
    start "$agentdex" serve --only-allowed
    kill $! && wait $!
    start "$agentdex" demo
    "$agentdex" check "http://$address/.well-known/agent-card.json" --json | grep '"listable": *true'
    kill $! && wait $!
    echo '{"name": "No endpoint"}' >card.json
    "$agentdex" check card.json >/dev/null && status=0 || status=$?
    [ "$status" = 1 ]
done
