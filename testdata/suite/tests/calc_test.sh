# shellcheck shell=sh source=/dev/null
. ./calc.sh

expect 5 add 2 3
expect 2 add 2 0
expect 4 double 2
