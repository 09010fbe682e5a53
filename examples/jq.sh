# shellcheck shell=sh
# One-liners that read the events of one run on stdin. Copy one, or source the file:
#
#   . examples/jq.sh
#   agentctl run --stream --tools read "What does this project do?" | steps
#
# A pipeline has the exit code of its last command. To keep the run's, `set -o pipefail`.

# These print none of the model's text, so they are safe in a CI log.

# The status, tokens and cost.
summary() { jq -c 'select(.type == "done").result | {status, code, usage, cost, duration}'; }

# A row for each step as it ends: index, stop reason, milliseconds, tool calls.
steps() { jq -r --unbuffered 'select(.type == "step_end").step | [.index, .stopReason, .duration, (.toolCalls | length)] | @tsv'; }

# How many tool calls failed, by code.
tool_errors() { jq -cn 'reduce (inputs | select(.type == "tool_end" and .isError)) as $call ({}; .[$call.code] += 1)'; }

# Send these to a file or a program. jq undoes agentctl's escapes, even in JSON,
# so a terminal or a CI runner would obey what the model wrote. To show a run,
# use `agentctl render`.

# The text as it arrives, that of a step which later fails included.
tokens() { jq -j --unbuffered 'select(.type == "llm_token").token'; }

# Each tool call and its arguments.
tool_calls() { jq -c --unbuffered 'select(.type == "tool_start") | {toolName, input}'; }

# The whole answer. Fails if the run did, or if the stream was cut.
answer() { jq -rn '[inputs | select(.type == "done").result][0] | if .status == "completed" then .output else error("the run did not complete") end'; }
