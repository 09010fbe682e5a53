#!/bin/sh
# `agentctl demo calculate` runs this in a temporary copy of examples/.
echo 'A replay of a real model (SmolLM2 1.7B on Ollama), while the calculator really runs:' >&2
exec agentctl run --no-config --stream --tools calculator --temperature 0 \
  --replay calculate.recording "Calculate (3 + 4) * 5 and explain each step"
