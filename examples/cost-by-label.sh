#!/usr/bin/env bash
# Adds up what runs have cost for each value of a label, the dearest first. It
# reads event logs and files of batch results; give each run once.
#
#   agentctl run --label team=search --log "logs/$(date +%s).ndjson" "Triage this" <ticket
#   cost-by-label.sh team logs/*.ndjson
#
# A run's cost includes its attempts and sub-agents. unpriced counts the runs whose
# cost is not known, and so is missing from the sum.
set -euo pipefail
key=${1:?usage: cost-by-label.sh KEY [FILE...]}

jq -nac --arg key "$key" '
  [inputs | if .type == "done" then .result else select(.type == null) end | {value: .labels[$key], cost: (.estimatedCost // .cost)}]
  | group_by(.value)
  | map({($key): .[0].value, runs: length, cost: ((map(.cost // 0) | add) * 1e6 | round / 1e6), unpriced: map(select(.cost == null)) | length})
  | sort_by(-.cost)[]' "${@:2}"
