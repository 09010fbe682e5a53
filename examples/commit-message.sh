#!/usr/bin/env bash
# Commits the staged changes with a message from a model. Arguments go to
# `git commit`. If nothing is staged or the run fails, nothing is committed.
#
#   commit-message.sh --edit
set -euo pipefail

# An assignment stops the script if the run fails. `git commit -m "$(…)"` would go on.
message=$(
  git diff --staged --no-ext-diff --no-color |
    agentctl run -f - --timeout 2m \
      "Write a commit message for this diff: an imperative subject of at most 60 characters," \
      "a blank line, and a short body that says why. Reply with the message alone, as plain text."
)

# Models like to put a code fence around a message, often after "Here it is:".
# Control characters would reach the terminal of whoever reads `git log`.
# shellcheck disable=SC2016 # these backticks are text
message=$(jq -Rsr 'sub("\\A(.*:\\s+)?(?=```|~~~)"; "") | gsub("(```+|~~~+)([\\w-]*\n)?"; "") | gsub("[^\\P{Cc}\n]"; " ")' <<<"$message")

# --quiet, or git would repeat the model's subject in a CI log.
git commit --quiet --message="$message" "$@"
