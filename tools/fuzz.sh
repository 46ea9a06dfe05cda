#!/bin/sh
# Runs every fuzz target in turn, since "go test -fuzz" takes one at a time. "make fuzz" runs it.
# usage: tools/fuzz.sh TIME MODULE...
set -eu

time=$1
shift
status=0
for module; do
	# The list has each package's targets first, and then a line "ok PACKAGE".
	list=$(go -C "$module" test -list '^Fuzz' ./...)
	targets=$(echo "$list" | awk '/^Fuzz/ { names[n++] = $1 } /^ok/ { for (i = 0; i < n; i++) print $2 ":" names[i]; n = 0 }')
	for target in $targets; do
		echo "fuzzing $target for $time"
		go -C "$module" test -run '^$' -fuzz "^${target##*:}\$" -fuzztime "$time" "${target%:*}" || status=1
	done
done
exit $status
