# The packaged crate installs, and its binary runs from an empty folder outside the checkout.
source "$(dirname "$0")/../lib.sh"
cd "$ROOT"
cargo package --locked --no-verify --allow-dirty --quiet
tar -xf target/package/agentdex-*.crate -C "$SCRATCH"
# A copy of the build folder saves compiling the dependencies again.
mkdir "$SCRATCH/target" && cp -a --reflink=auto target/debug "$SCRATCH/target/"
cargo install --locked --debug --quiet --path "$SCRATCH"/agentdex-*/ --root "$SCRATCH/prefix" --target-dir "$SCRATCH/target"
rm -r "$SCRATCH"/agentdex-*/ "$SCRATCH/target"

mkdir "$SCRATCH/empty" && cd "$SCRATCH/empty"
for command in demo "serve --only-allowed"; do
    address=127.0.0.1:$(free_port)
    "$SCRATCH/prefix/bin/agentdex" $command --listen "$address" --no-semantic --log error &
    wait_for "http://$address/readyz"
    stylesheet=$(curl --silent --fail "http://$address/" | grep -o '/static/[^"]*\.css[^"]*' | sed -n 1p)
    for path in "$stylesheet" /docs/swagger-ui.css /api/v1/stats; do
        curl --silent --show-error --fail --output /dev/null "http://$address$path"
    done
    kill $! && wait $!
done
