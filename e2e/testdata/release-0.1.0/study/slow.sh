#!/bin/sh
# Logs each point that it answers. It hangs at the 13th for as long as the file "stall" exists.
n=0
while read -r x _; do
	n=$((n + 1))
	while [ $n = 13 ] && [ -e stall ]; do sleep 0.05; done
	sleep 0.05
	echo "$x" >>evaluated.log
	echo "$x"
done
