#!/usr/bin/env bash
# `--router-url` speaks to a real server: llama.cpp, with a model that is too small to choose well.
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
cd "$ROOT"

model=$TOOLS/smollm2-135m.gguf
if [ ! -f "$model" ]; then
    files=${HF_ENDPOINT:-https://huggingface.co}/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/12fd25f77366fa6b3b4b768ec3050bf629380bac
    curl --silent --show-error --fail --location --output "$SCRATCH/#1" \
        "$files/{config.json,tokenizer.json,tokenizer_config.json,model.safetensors}"
    python=$(python_env gguf gguf==0.19.0 ml_dtypes==0.7.0 safetensors==0.8.0)/python
    "$python" .ci/router/to_gguf.py "$SCRATCH" "$SCRATCH/model.gguf"
    mv "$SCRATCH/model.gguf" "$model"
fi
bin=$(conda_env llama 'llama.cpp=9222=cpu*')
port=$(free_port)
"$bin/llama-server" --model "$model" --host 127.0.0.1 --port "$port" --ctx-size 2048 --threads 1 --offline >"$SCRATCH/log" 2>&1 &
wait_for "http://127.0.0.1:$port/health" || { cat "$SCRATCH/log"; exit 1; }
ROUTER_URL=http://127.0.0.1:$port cargo test --locked --test it -- --ignored search::router
