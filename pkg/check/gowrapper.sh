#!/bin/sh
# Stands in for go on a check's PATH. It runs go test with -v, keeps that output in a log
# beside itself, and prints what go test would have printed without -v.

here=${0%/*}
case $PATH in *"$here:"*) PATH=${PATH%%"$here:"*}${PATH#*"$here:"} ;; esac
[ "$1" = test ] || exec go "$@"

flags=$(go env GOFLAGS)
verbose='' operands='' is_value=''
for word in $flags -- "$@"; do
	if [ "$is_value" ]; then
		is_value=
		continue
	fi
	case $word in --?*) word=${word#-} ;; -test.*) word=-${word#-test.} ;; esac
	case ${word%%=*} in
	-bench | -c | -fuzz | -h | -help | -list | -n) exec go "$@" ;; # these print something other than results
	-json | -v) verbose=1 ;;
	-args) break ;;
	-- | -a | -asan | -benchmem | -buildvcs | -cover | -failfast | -fullpath | -modcacherw | -msan | -race | -short | -trimpath | -work | -x) ;;
	-*) case $word in *=*) ;; *) is_value=1 ;; esac ;;
	*) operands="$operands $word" ;;
	esac
done

# A check may run failed packages again, as in `go test >log || go test -v`. It will not once
# they pass, so they must not count twice.
failed=$here/failed.$(printf %s "$PWD$operands" | cksum)
[ -e "$failed" ] && exec go "$@"

log=$(mktemp "$here/log.XXXXXX") || exec go "$@"
run() {
	go "$@" >"$log"
	status=$?
	[ $status = 0 ] || : >"$failed"
}

if [ "$verbose" ]; then
	run "$@"
	cat "$log"
	exit $status
fi

export GOFLAGS="$flags -test.v"
run "$@"
# If packages are named, one that passes gets only its last line.
has_packages=1
[ "$operands" = " test" ] && has_packages=0
awk -v has_packages=$has_packages '
	function end_package(show,    i) {
		for (i = 1; show && i <= held; i++)
			if (!(owner[i] in passed)) print line[i]
		held = 0
		test = ""
		split("", passed)
	}
	/^=== (RUN|PAUSE|CONT|NAME) / { test = $3; next }
	/^ *--- (PASS|SKIP): /        { passed[$3]; test = ""; next }
	/^ *--- FAIL: /               { test = "" }
	/^ok  \t/                     { end_package(!has_packages); print; next }
	/^(FAIL|\?   )\t/             { end_package(1); print; next }
	                              { line[++held] = $0; owner[held] = /^    / ? test : "" }
	END                           { end_package(1) }
' "$log"
exit $status
