#!/usr/bin/env bash
# The steps of action.yml. Written for bash 3.2, which is what macOS has.
set -euo pipefail

build() {
	local folder
	# setup-go has put our Go first on the PATH of every later step, and set
	# GOTOOLCHAIN=local for them. To Go, an empty variable is an unset one.
	if [[ -n $JOB_GOROOT ]]; then
		echo "$JOB_GOROOT/bin" >>"$GITHUB_PATH"
	fi
	echo "GOTOOLCHAIN=$JOB_GOTOOLCHAIN" >>"$GITHUB_ENV"
	# Its matcher would make an error annotation of a model's "./main.go:1:1: …".
	echo "::remove-matcher owner=go::"

	folder=$(mktemp -d "$RUNNER_TEMP/agentctl.XXXXXX")
	# The job's own Go settings are for the job's own code.
	CGO_ENABLED=0 GOOS='' GOARCH='' GOFLAGS='' GOWORK=off \
		go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$folder/" ./cmd/agentctl
	echo "binary=$folder/agentctl" >>"$GITHUB_OUTPUT"
}

# add_flags: an empty input leaves its flag to the other sources.
add_flags() {
	local variable
	for variable in "${!INPUT_FLAG_@}"; do
		if [[ -n ${!variable} ]]; then
			flags+=("--$(tr '[:upper:]_' '[:lower:]-' <<<"${variable#INPUT_FLAG_}")=${!variable}")
		fi
	done
}

# add_lines PREFIX TEXT: one argument for each line that is not blank.
add_lines() {
	local line
	while IFS=$' \t\r' read -r line; do
		if [[ -n $line ]]; then
			flags+=("$1$line")
		fi
	done <<<"$2"
}

# setting KEY prints a value of `agentctl config` as JSON, or nothing if there is no such key.
setting() { sed -n 's/^{"key":"'"$1"'","value":\(.*\),"source":.*/\1/p' <<<"$settings"; }

# can_write says whether the settings alone show a writing run. Any other run would refuse --patch.
can_write() {
	[[ $(setting tools) == *'"write"'* || $(setting tools) == *'"shell"'* && $(setting sandbox) != '"read-only"' ]]
}

# Under any other event, such as a comment, a job may check out a stranger's pull
# request, whose author could then instruct its reviewer.
owners_control_checkout() {
	case ${GITHUB_EVENT_NAME-} in
	push | schedule | workflow_dispatch | release | merge_group | issues | create) return 0 ;;
	*) return 1 ;;
	esac
}

# add_defaults BINARY FOLDER adds the flags that depend on the settings, from whichever source.
add_defaults() {
	local settings
	settings=$("$1" config "${flags[@]}" 2>/dev/null) || return 0 # the run will say why
	if ! owners_control_checkout && [[ $(setting agents-md) == false ]]; then
		flags+=(--no-agents-md)
	fi
	if [[ $(setting patch) == '"'* ]]; then
		patch=$(setting patch | sed 's/^"//; s/"$//; s/\\\(.\)/\1/g')
		[[ $patch == /* || $patch == ?:* ]] || patch=$PWD/$patch
	elif can_write && [[ $(setting no-checkpoint) == false ]] && command -v git >/dev/null; then
		patch=$2/changes.patch
		flags+=("--patch=$patch")
	fi
}

# supervise COMMAND...: a cancelled job signals only this shell.
supervise() {
	local child code
	"$@" &
	child=$!
	trap 'kill -INT "$child" 2>/dev/null' INT
	trap 'kill -TERM "$child" 2>/dev/null' TERM
	while :; do
		wait "$child" && code=0 || code=$?
		kill -0 "$child" 2>/dev/null || return "$code" # else a trap ended the wait
	done
}

# save_diff BINARY RESULT FILE is for a run that wrote through its commands or MCP tools, and so had no --patch.
save_diff() {
	local run_id='^\{"type":"done","runId":"([^"]*)"'
	[[ $2 =~ $run_id ]] && "$1" diff "${BASH_REMATCH[1]}" >"$3" && [[ -s $3 ]]
}

# write_outputs BINARY EVENTS PATCH RESULT does without jq, which rounds big integers and
# refuses some JSON that a model can write.
write_outputs() {
	local last rest answer='' status=failed cost='' changed=false patch='' commit='' evidence='' delimiter
	local up_to_output='^\{"type":"done","runId":"[^"]*","result":\{"runId":"[^"]*","status":"([a-z_]+)","output":'
	local schema_check='^{"type":"check",[^{]*"kind":"schema"'
	local cost_field='"cost":([0-9.e+-]*)'
	local changes_field=',"changes":(..)'
	local commit_field=',"commit":"([0-9a-f]+)"'
	local evidence_field=',"evidence":(\{.*\})$'
	last=$(cat "$4")
	[[ -n $last ]] || last=$(tail -n 1 "$2") # an older binary saves no result
	if [[ $last =~ $up_to_output ]]; then
		status=${BASH_REMATCH[1]} rest=${last:${#BASH_REMATCH[0]}}
		if [[ $rest == '"'* ]] && grep -q "$schema_check" "$2"; then
			answer=${rest%%,\"error\":null*} # a JSON string, which render would take for text
		elif [[ $status == completed ]]; then
			answer=$("$1" render --format=text <<<"$last" | tr -d '\0')
		fi
		# The answer before these fields, and the calls after them, may have fields of the same names.
		rest=${rest:${#answer}}
		rest=${rest%%,\"denied\":\[*}
		rest=${rest%%,\"lastText\":\"*}
		if [[ $rest =~ $cost_field ]]; then
			cost=${BASH_REMATCH[1]}
		fi
		if [[ $rest =~ $changes_field && ${BASH_REMATCH[1]} == '[{' ]]; then
			changed=true
		fi
		if [[ $rest =~ $commit_field ]]; then
			commit=${BASH_REMATCH[1]}
		fi
		if [[ $rest =~ $evidence_field ]]; then
			evidence=${BASH_REMATCH[1]}
		fi
	fi
	if [[ $changed == true && -s $3 ]]; then
		patch=$3
	elif [[ $changed == true && -z $3 ]] && save_diff "$1" "$last" "${2%/*}/changes.patch" 2>/dev/null; then
		patch=${2%/*}/changes.patch
	fi
	# Drawn after the run, so that no answer can hold it.
	delimiter=end_$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
	printf '%s\n' "status=$status" "cost=$cost" "changed=$changed" "patch=$patch" "commit=$commit" "evidence=$evidence" "events=$2" \
		"output<<$delimiter" "$answer" "$delimiter" >>"$GITHUB_OUTPUT"
}

run() {
	local binary=$INPUT_BINARY task=$INPUT_TASK flags=(--no-stdin) folder patch='' code=0
	add_flags
	add_lines --file= "$INPUT_FILES"
	add_lines '' "$INPUT_ARGS"
	unset "${!INPUT_@}" # args may hold a secret, and tools inherit the environment

	folder=$(mktemp -d "$RUNNER_TEMP/agentctl-run.XXXXXX")
	local events=$folder/events.ndjson
	local result=$folder/result.json # unlike the events, it has the secrets of the input that the answer repeats
	: >"$events"
	: >"$result"
	add_defaults "$binary" "$folder"
	# The runner does not enforce `required`, and files alone would pass for a task.
	if [[ $task == *[![:space:]]* ]]; then
		AGENTCTL_ACTION_RESULT=$result supervise "$binary" run "${flags[@]}" --stream --format=github --log="$events" -- "$task" || code=$?
	else
		echo "::error title=agentctl::the input task is empty; give it a value"
		code=2
	fi
	write_outputs "$binary" "$events" "$patch" "$result"
	rm -f "$result"
	return "$code"
}

case ${1-} in
build) build ;;
run) run ;;
*)
	echo "usage: $0 build|run" >&2
	exit 2
	;;
esac
