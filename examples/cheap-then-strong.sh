#!/usr/bin/env bash
# Gives a job to a cheap model, and to a strong one only if that fails. A run that
# fails changes nothing, so the second starts from the same files as the first.
#
#   cheap-then-strong.sh CHEAP-MODEL STRONG-MODEL 'go test ./...' "Fix the build"
set -euo pipefail
trap 'exit 130' INT # Ctrl-C is no reason to start the strong model

: "${4:?usage: cheap-then-strong.sh CHEAP STRONG CHECK TASK}"
check=$3 task=$4

try() { # MODEL DOLLARS
  agentctl run -n --stream --format=pretty -m "$1" --max-cost "$2" \
    --tools write,shell --until "$check" -- "$task"
}

try "$1" 0.25 || try "$2" 3
