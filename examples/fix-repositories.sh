#!/usr/bin/env bash
# Makes one change in many repositories, side by side. Each gets it only if its
# CHECK then passes; the others stay as they were. Nothing is committed.
#
#   fix-repositories.sh 'Replace ioutil by io and os' 'go vet ./... && go test ./...' ~/src/*/
#
# It prints each repository, its status and how many files changed. CHECK runs in
# the sandbox, which has no network: fetch dependencies first.
set -euo pipefail
: "${3:?usage: fix-repositories.sh CHANGE CHECK REPOSITORY...}"
change=$1 check=$2

printf '%s\n' "${@:3}" | jq -Rc --arg task "$change" '{id: ., $task}' |
  agentctl batch -C '{{id}}' --tools write,shell --until "$check" \
    --max-steps 30 --timeout 20m --keep-order |
  jq -r --unbuffered '[.id, .status, (.changes | length)] | @tsv'
