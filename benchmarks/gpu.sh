#!/usr/bin/env bash
# Every test and benchmark that needs a GPU. Each part has a time limit, and together they make eight minutes.
# Give the full field database as an argument to measure the field accuracy on it.
set -uo pipefail
cd "$(dirname "$0")/.."
python -c 'import torch; assert torch.cuda.is_available(), "torch sees no GPU"' || exit 1
runs=$(mktemp -d)
status=0
timeout 90 python -m pytest -q -k gpu tests || status=1
timeout 250 python benchmarks/speed.py throughput polar time_to_accuracy || status=1
time timeout 50 python -m flogen train "hydra.run.dir=$runs/surface" || status=1
time timeout 80 python -m flogen train data=field ${1:+"data.path=$1"} "hydra.run.dir=$runs/field" || status=1
exit $status
