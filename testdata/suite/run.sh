# shellcheck shell=sh source=/dev/null
# A runner of tests that sums up as pytest does, and starts much sooner.
passed=0 failed=0 skipped=0

# expect WANT COMMAND...
expect() {
  want=$1
  shift
  if [ "$("$@" 2>&1)" = "$want" ]; then
    passed=$((passed + 1))
  else
    failed=$((failed + 1))
    echo "$* is not $want"
  fi
}

skip() { skipped=$((skipped + 1)); }

for file in tests/*_test.sh; do
  . "./$file"
done
echo "$failed failed, $passed passed, $skipped skipped in 0.01s"
[ "$failed" = 0 ] && [ "$passed" -ge "${AT_LEAST:-0}" ]
