#!/usr/bin/env bash
# Tests a pipeline that calls `agentctl run` once, with no key, network or cost.
# Record it with a real model, and commit NAME.recording and NAME.expected:
#
#   replay-test.sh record triage ./build-log-to-json.sh <sample.log
#   replay-test.sh check triage ./build-log-to-json.sh <sample.log
#
# The pipeline needs no change, as these variables stand for --record, --replay
# and --fail-on. Only the model is replayed: tools and all else really run.
set -euo pipefail

usage='usage: replay-test.sh record|check NAME COMMAND...'
: "${3:?$usage}"
mode=$1 name=$2
shift 2
[[ $name == /* ]] || name=$PWD/$name # the pipeline may change folder

case $mode in
record)
  AGENTCTL_RECORD=$name.recording "$@" >"$name.expected"
  ;;
check)
  # replay_differs: the prompt, schema or a tool's result is not the recorded one.
  AGENTCTL_REPLAY=$name.recording AGENTCTL_FAIL_ON=replay_differs "$@" >"$name.actual"
  cmp "$name.expected" "$name.actual" # diff would put the model's text in the log
  rm "$name.actual"
  ;;
*)
  echo "$usage" >&2
  exit 2
  ;;
esac
