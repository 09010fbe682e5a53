#!/usr/bin/env bash
# Lets a model edit the current folder until CHECK passes. Files that match a
# GLOB must not change, so it cannot win by weakening the tests.
#
#   fix-until-green.sh 'go test ./...' '**/*_test.go' go.mod
#
# The model's commands and CHECK run in the sandbox, which needs Linux and has no
# network: fetch dependencies first. Edits stay even if the run fails. Read them
# before you run anything outside the sandbox.
set -euo pipefail

: "${2:?usage: fix-until-green.sh CHECK GLOB...}"
check=$1
shift

# The pretty view is safe in a CI log; the plain answer is not.
exec agentctl run -n --stream --format=pretty \
  --tools write,shell --until "$check" "${@/#/--protect=}" \
  --max-steps 30 --timeout 20m \
  "Make this command pass by fixing the cause of its failure, with the smallest change: $check"
