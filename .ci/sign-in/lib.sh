# A real OpenID provider on loopback. Source .ci/lib.sh first.

# start_provider REGISTRY_URL: starts provider.mjs for the registry with this public URL. It exports
# the issuer as PROVIDER, and writes the registry's configuration to $SCRATCH/provider/agentdex.toml.
start_provider() {
    local folder=$SCRATCH/provider port modules
    port=$(free_port)
    modules=$(node_env provider oidc-provider@9.16.1)/node_modules
    export PROVIDER=http://127.0.0.1:$port
    # Node looks for packages beside the script.
    mkdir "$folder"
    ln -s "$modules" "$folder/node_modules"
    cp "$ROOT/.ci/sign-in/provider.mjs" "$folder"
    node "$folder/provider.mjs" "$port" "$1" >"$folder/log" 2>&1 &
    wait_for "$PROVIDER/.well-known/openid-configuration" || { cat "$folder/log" && false; }

    echo a-secret-for-these-checks-only >"$folder/oidc.secret"
    cat >"$folder/agentdex.toml" <<TOML
[sign_in]
issuer = "$PROVIDER"
client_id = "agentdex"
client_secret_file = "oidc.secret"

[[tokens]]
issuer = "$PROVIDER"
audience = "$1"
scopes = ["agents"]

[[grants]]
issuer = "$PROVIDER"
claim = "groups"
value = "payments"
scope = "publish"
team = "payments"

[[grants]]
issuer = "$PROVIDER"
claim = "groups"
value = "operators"
scope = "admin"

[[grants]]
issuer = "$PROVIDER"
claim = "sub"
value = "job"
scope = "publish"
team = "payments"
TOML
}
