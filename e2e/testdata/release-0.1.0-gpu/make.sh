#!/usr/bin/env bash
# Writes study/ with release 0.1.0 (commit 5ac038d) on that commit's stand-in for the driver.
# Seed 0 is done, and seed 1 has checkpoints. Never remake it with a later build.
#
#   unshare --uts bash make.sh MSNSWEEP STANDIN_DIR MNIST_DIR
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
export LD_LIBRARY_PATH=$2 CUDA_VISIBLE_DEVICES=0
hostname node1
mkdir /tmp/study
cd /tmp/study
ln -s "$3" data
cat >gpu.toml <<'END'
population = 6
max_steps = 300
tolerance = -inf
algorithm = [{name = "msn"}, {name = "pgpe"}]
problem = [{name = "ackley"}, {name = "mnist", images = 40, target = 0, network = "maxpool 7, dense 10"}]
END
run=("$1" run gpu.toml --device cuda --data data --out gpu)
for cell in msn:ackley msn:mnist pgpe:mnist; do
  "${run[@]}" --seeds 1-1 --algorithms "${cell%:*}" --problems "${cell#*:}" --save-every 10ms &
  before=${saved:-0}
  until saved=$(find gpu -name '*.checkpoint' 2>/dev/null | wc -l) && ((saved > before)); do sleep 0.005; done
  kill $!
  wait $! || true
done
"${run[@]}" --seeds 0-0
rm data
mv /tmp/study "$here"
