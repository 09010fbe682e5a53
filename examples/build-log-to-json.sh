#!/usr/bin/env bash
# Reads a failed build's log on stdin, and prints its cause as one line of JSON,
# for a file or another program. If the run fails, it prints nothing.
#
#   make >build.log 2>&1 || build-log-to-json.sh <build.log >failure.json
#
# agentctl never shortens its input. If the log is too long for the model, pipe
# in `tail -n 500 build.log`.
set -euo pipefail

schema='{
  "type": "object",
  "properties": {
    "cause": {"type": "string", "description": "One sentence"},
    "kind": {"enum": ["compile", "test", "dependency", "infrastructure", "unknown"]},
    "file": {"type": ["string", "null"]},
    "line": {"type": ["integer", "null"]}
  },
  "required": ["cause", "kind", "file", "line"],
  "additionalProperties": false
}'

exec agentctl run -f - --schema "$schema" --timeout 5m \
  "Find the first error that made this build fail. Use null for a file or line that the log does not give."
