#!/usr/bin/env bash
# A real API server accepts the manifest, and with the manifest's role a registry follows its Services.
source "$(dirname "$0")/../lib.sh"

bin=$(conda_env kubernetes kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd)
etcd=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port) port=$(free_port)
"$bin/etcd" --data-dir "$SCRATCH/etcd" --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" \
    >"$SCRATCH/etcd.log" 2>&1 &
wait_for "$etcd/health" || { cat "$SCRATCH/etcd.log" && false; }

openssl genrsa -out "$SCRATCH/accounts.key" 2048 2>/dev/null
echo 'a-token-for-these-checks-only,admin,admin,system:masters' >"$SCRATCH/tokens.csv"
"$bin/kube-apiserver" --etcd-servers "$etcd" --cert-dir "$SCRATCH/certs" --secure-port "$port" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --service-cluster-ip-range 10.96.0.0/24 --authorization-mode RBAC --token-auth-file "$SCRATCH/tokens.csv" \
    --service-account-issuer "https://127.0.0.1:$port" --service-account-key-file "$SCRATCH/accounts.key" \
    --service-account-signing-key-file "$SCRATCH/accounts.key" >"$SCRATCH/apiserver.log" 2>&1 &
server=$!
cat >"$SCRATCH/kubeconfig" <<YAML
apiVersion: v1
kind: Config
current-context: check
clusters: [{name: check, cluster: {server: "https://127.0.0.1:$port", certificate-authority: certs/apiserver.crt}}]
users: [{name: check, user: {token: a-token-for-these-checks-only}}]
contexts: [{name: check, context: {cluster: check, user: check}}]
YAML

AGENTDEX=$AGENTDEX SCRATCH=$SCRATCH KUBECTL=$bin/kubectl API_PORT=$port API_PID=$server REGISTRY_PORT=$(free_port) \
    python3 -B "$ROOT/.ci/deploy/follow_services.py" "$ROOT/deploy/kubernetes.yaml" ||
    { tail -n 20 "$SCRATCH"/*.log && false; }
