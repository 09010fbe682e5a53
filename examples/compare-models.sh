#!/usr/bin/env bash
# Runs an eval on each MODEL, and fails if one is below the pass MARK, in percent.
# CASES is a table with the columns task and expected. A model never sees the second.
#   compare-models.sh cases.csv 90 openai/gpt-5-mini anthropic/claude-haiku-4-5
set -euo pipefail
: "${3:?usage: compare-models.sh CASES MARK MODEL...}"
cases=$1 mark=$2 verdict=0
# shellcheck disable=SC2016 # $TASK_INPUT names a file with the case's row.
is_expected='jq -Rse --slurpfile row "$TASK_INPUT" "[., \$row[0].expected | ascii_downcase | gsub(\"^\\\\s+|\\\\s+$\"; \"\")] | .[0] == .[1]"'
for model in "${@:3}"; do
  results=$(agentctl batch -m "$model" --assert "$is_expected" --timeout 5m "$cases") || (($? == 1))
  # An outage or a bad key says nothing about a model, so it gives no score.
  score=$(jq -sc --arg model "$model" 'if length == 0 or any(.status != "completed" and .code != "assert") then error("not every case was judged") else
    {$model, passed: (100 * (map(select(.status == "completed")) | length) / length), cost: (map(.cost) | add)} end' <<<"$results")
  echo "$score"
  jq -e --argjson mark "$mark" '.passed >= $mark' <<<"$score" >/dev/null || verdict=1
done
exit $verdict
