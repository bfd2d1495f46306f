#!/bin/sh
[ -e licence ] || { echo "no licence is free" >&2; exit 3; }
while read -r _ y; do echo "$y"; done
