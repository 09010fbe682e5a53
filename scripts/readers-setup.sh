#!/usr/bin/env bash
# Installs the programs of others that judge our output in the live tests, and
# prints the folder that holds them. None of them enters go.mod.
#
#   otlp          reads spans with the OpenTelemetry collector's pdata
#   reviewdog     reads review findings
#   python        has junitparser, to read JUnit reports
set -euo pipefail

reviewdog=v0.20.3 junitparser=5.0.3
dir=${AGENTCTL_LIVE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/agentctl-live}/readers
mkdir -p "$dir"
dir=$(cd "$dir" && pwd)

stamp=$dir/installed-$reviewdog-$junitparser
if [[ ! -e $stamp ]]; then
	python3 -m venv "$dir"
	"$dir/bin/pip" install --quiet --disable-pip-version-check "junitparser==$junitparser" >&2
	GOBIN=$dir/bin go install "github.com/reviewdog/reviewdog/cmd/reviewdog@$reviewdog"
	touch "$stamp"
fi
go build -C "$(dirname "$0")/../testdata/readers/otlp" -buildvcs=false -o "$dir/bin/otlp" .
echo "$dir/bin"
