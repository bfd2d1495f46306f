#!/bin/sh
n=0
while read -r _; do
	n=$((n + 1))
	echo "0.$((n * 37 % 100)) -0.$((n * 53 % 100))"
done
