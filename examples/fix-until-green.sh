#!/usr/bin/env bash
# Lets a model work on a private copy of the current folder. Either CHECK passes and
# the change is in place, or nothing has changed. CHECK must pass with the original
# tests and settings too, and no GLOB may change. `agentctl undo` takes a change back.
#
#   fix-until-green.sh 'go test ./...' 'docs/**'
#
# The model's commands and CHECK run in the sandbox, which needs Linux and has no
# network: fetch dependencies first. Read the change before you run it outside.
set -euo pipefail

check=${1:?usage: fix-until-green.sh CHECK [GLOB...]}
shift

# The pretty view is safe in a CI log; the plain answer is not.
exec agentctl run -n --stream --format=pretty \
  --tools write,shell --until "$check" "${@/#/--protect=}" \
  --max-steps 30 --timeout 20m \
  "Make this command pass by fixing the cause of its failure, with the smallest change: $check"
