# A client generated from the OpenAPI document works, and schemathesis finds no 500 and no answer
# that breaks the document.
source "$(dirname "$0")/../lib.sh"
bin=$(python_env schemathesis schemathesis==4.32.5)
base=http://127.0.0.1:$(free_port)
# With no credential the demo reaches only its own agents, whatever address is generated.
"$AGENTDEX" demo --listen "${base#http://}" --no-semantic --rate-limit 1000000 --admin-token a-token-for-these-checks-only --log error >/dev/null &
wait_for "$base/readyz"
cd "$SCRATCH"

# A real id, so that successful answers are checked too.
timeout 60 sh -c "until curl --silent '$base/api/v1/agents?health=up' | grep -q '\"id\"'; do sleep 0.5; done"
id=$(curl --silent "$base/api/v1/agents?health=up&verified=true" | python3 -c 'import json, sys; print(json.load(sys.stdin)["results"][0]["id"])')

generator=$(python_env generator openapi-python-client==0.29.1)
PATH=$generator:$PATH openapi-python-client generate --url "$base/openapi.json" --meta none --output-path generated >/dev/null 2>&1
"$generator/python" - "$base" <<'PYTHON'
import sys

from generated import Client
from generated.api.agents import get_agent
from generated.api.search import search_agents

client = Client(sys.argv[1])
found = search_agents.sync(client=client).results
cards = [get_agent.sync(result.id, client=client).card for result in found]
assert any(card.security_schemes and card.security_schemes.to_dict() for card in cards)
PYTHON

fuzz() {
    "$bin/schemathesis" --no-color run "$base/openapi.json" --seed 1 --max-examples 25 --phases examples,coverage,fuzzing \
        --checks not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance,response_schema_conformance "$@"
}
fuzz
printf '[parameters]\n"path.id" = "%s"\n' "$id" >schemathesis.toml
fuzz --include-path-regex '\{id\}' --exclude-tag admin --exclude-tag ownership
# The operator's routes, less those that would fetch a generated address.
fuzz --header "Authorization: Bearer a-token-for-these-checks-only" --include-tag admin --include-tag ownership \
    --exclude-operation-id add_source --exclude-operation-id finish_claim --exclude-operation-id move_agent
