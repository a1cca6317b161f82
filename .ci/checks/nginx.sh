#!/usr/bin/env bash
# The nginx recipe of docs/deploying.md, with TLS and a path prefix, in a browser.
source "$(dirname "$0")/../lib.sh"
source "$ROOT/.ci/sign-in/lib.sh"

debian_packages nginx chromium
port=$(free_port) node=127.0.0.1:$(free_port)
export REGISTRY=https://127.0.0.1:$port/registry AGENTDEX_ADMIN_TOKEN=a-token-for-these-checks-only
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=portal \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE \
    -keyout "$SCRATCH/key.pem" -out "$SCRATCH/fullchain.pem" 2>/dev/null

# Only the addresses and the certificate's folder differ from the page.
{
    echo "daemon off; master_process off; pid $SCRATCH/nginx.pid; events {} http { access_log off;"
    for kind in client_body proxy fastcgi uwsgi scgi; do echo "${kind}_temp_path $SCRATCH/$kind;"; done
    sed -n '/^...nginx$/,/^}$/p' "$ROOT/docs/deploying.md" |
        sed "1d; s|listen 443|listen 127.0.0.1:$port|; s|/etc/ssl/portal|$SCRATCH|; s|127.0.0.1:8080|$node|"
    echo "}"
} >"$SCRATCH/nginx.conf"
/usr/sbin/nginx -e stderr -c "$SCRATCH/nginx.conf" 2>"$SCRATCH/nginx.log" &

start_provider "$REGISTRY"
"$AGENTDEX" serve --public-url "$REGISTRY" --trusted-proxy 127.0.0.1 --listen "$node" --rate-limit 60 \
    --config "$SCRATCH/provider/agentdex.toml" --data-dir "$SCRATCH/data" --no-semantic \
    --only-allowed --allow 127.0.0.1/32 >"$SCRATCH/registry.log" 2>&1 &
CURL_CA_BUNDLE=$SCRATCH/fullchain.pem wait_for "$REGISTRY/readyz" || { cat "$SCRATCH"/*.log && false; }

# Node looks for packages beside the script.
ln -s "$(node_env browser playwright-core@1.66.1 axe-core@4.14.1)/node_modules" "$SCRATCH/node_modules"
cp "$ROOT"/.ci/browser/*.mjs "$ROOT/.ci/deploy/behind_nginx.mjs" "$SCRATCH"
AGENTDEX=$AGENTDEX CHROMIUM=$(command -v chromium) CERTIFICATE=$SCRATCH/fullchain.pem \
    node --test-reporter=spec "$SCRATCH/behind_nginx.mjs"
