#!/bin/sh
# `agentctl demo fix` runs this in a temporary copy of examples/.
# The replies are scripted in cmd/agentctl/demo_test.go, and `make docs` records them again.
set -eu
cd demo
cp -R project before

# try RECORDING EXIT_CODE
# The replies are fixed and harmless, so the demo goes without the sandbox, which needs Linux.
try() {
  status=0
  agentctl run --no-config --stream --format=pretty --sandbox=off -C project --replay "$1" \
    --tools write --until 'sh slug_test.sh' "Make the tests pass" 2>stderr || status=$?
  [ "$status" = "$2" ] || { cat stderr >&2; exit 1; }
}

cat <<'END'
The model's replies are scripted. The edits, checks and delivery are real, in a temporary folder.
Each try is: agentctl run --tools write --until 'sh slug_test.sh' "Make the tests pass"

== Try 1: half a fix, and a test weakened to fit it ==
END
try wrong.recording 4
diff -r before project
printf '\nExit 4: the check passed, but the original test did not. The project is as it was.\n\n== Try 2: a whole fix, and a new test ==\n'

try right.recording 0
printf '\nExit 0, and the fix was delivered with its test:\n'
diff -r before project || true
cd project
sh slug_test.sh
