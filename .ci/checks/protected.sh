# SDK agents behind nginx, with a private CA, mutual TLS and a token, are listed, probed and routed
# through tinyproxy. No secret is stored, logged, shown, or sent to another host.
. "$(dirname "$0")/../protocols/lib.sh"
debian_packages nginx tinyproxy-bin openssl

PATH=$PATH:/usr/sbin
export AGENTDEX PYTHON_0_3
cd "$SCRATCH"
"$PYTHON_1" "$PROTOCOLS/protected/check.py" || { tail -n 30 ./*.log && false; }
