#!/bin/sh
if printf 'apple\nfig\npear\n' | cmp -s - /tmp/sorted.txt; then
	echo 1 >/logs/verifier/reward.txt
else
	echo 0 >/logs/verifier/reward.txt
fi
