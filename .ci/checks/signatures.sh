#!/usr/bin/env bash
# Cards signed by agentdex verify in the official Python and JS SDKs, and the reverse.
. "$(dirname "$0")/../lib.sh"

python=$(python_env signatures "a2a-sdk[signing]==1.4.1")/python
node_dir=$(node_env signatures @a2a-js/sdk@1.3.0)
here=$ROOT/.ci/signatures
cd "$SCRATCH"
# Node resolves packages from the script's own folder.
cp "$here/sdk.mjs" . && ln -s "$node_dir/node_modules" node_modules

python_sdk() { "$python" "$here/sdk.py" "$@"; }
js_sdk() { node sdk.mjs "$@"; }
fail() { echo "$*" >&2; exit 1; }

for algorithm in Ed25519 ES256; do
    rm -f key.json jwks.json
    "$AGENTDEX" keygen --algorithm $algorithm --key key.json >/dev/null
    for card in plain secured; do
        "$AGENTDEX" sign "$here/$card.json" --key key.json --output ours.json 2>notes
        sed 's/High and low/Only low/' ours.json >changed.json
        for sdk in python_sdk js_sdk; do
            verdicts=$($sdk verify jwks.json ours.json changed.json | xargs)
            [ "$verdicts" = "accepted rejected" ] || fail "$sdk on $card, $algorithm: $verdicts"
            $sdk sign key.json "$here/$card.json" >theirs.json
            "$AGENTDEX" check theirs.json --jwks jwks.json >report
            grep -q 'valid, verified' report || fail "$(cat report)"
        done
        echo "$card card, $algorithm: both SDKs agree in both directions"
    done
done

# The JS client's resolver loses security schemes. `sign` must say so, and its remedy must work.
grep -q 'card resolver' notes || fail "sign did not warn about the JS resolver"
"$AGENTDEX" sign "$here/secured.json" --key key.json --profile sdk1,js-typed,served -o remedy.json 2>/dev/null
"$AGENTDEX" sign "$here/plain.json" --key key.json -o plain.json 2>notes
if grep -q 'reject\|resolver' notes; then fail "$(cat notes)"; fi
verdicts=$(js_sdk resolve jwks.json plain.json ours.json remedy.json | xargs)
[ "$verdicts" = "accepted rejected accepted" ] || fail "through the JS resolver: $verdicts"

# Neither SDK verifies a 0.3 card as served. `sign` must say so, and the upgraded card must pass.
"$AGENTDEX" sign "$here/legacy.json" --key key.json -o legacy.json 2>notes
grep -q -e '--upgrade' notes || fail "sign did not warn about a 0.3 card"
"$AGENTDEX" check "$here/legacy.json" --upgrade 2>/dev/null | "$AGENTDEX" sign - --key key.json -o upgraded.json 2>/dev/null
for sdk in python_sdk js_sdk; do
    verdicts=$($sdk verify jwks.json legacy.json upgraded.json | xargs)
    [ "$verdicts" = "rejected accepted" ] || fail "$sdk on a 0.3 card and its upgrade: $verdicts"
done
echo "where the SDKs reject a signature, sign says why"
