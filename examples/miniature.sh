#!/usr/bin/env bash
# The whole EvasionBench paper in miniature, on a CPU, with no keys: extract, filter, annotate, split, train, evaluate.
#
#   examples/miniature.sh FOLDER [TRANSCRIPTS...]
#
# With no transcripts it makes up some fictional calls. Run again, it skips the labelling and training that are done.
# These variables scale it up:
#   ANNOTATORS, JUDGES   two models and three, as --model names them, separated by spaces
#   STAGE1, STAGE2       the most rows in each stage
#   BASE                 the model to fine-tune
#   GOLD                 labelled pairs to evaluate on
set -euo pipefail

examples=$(dirname "$0")
work=${1:?Name a folder to work in.}
shift
mkdir -p "$work"
base=${BASE:-HuggingFaceTB/SmolLM2-135M-Instruct}
gold=${GOLD:-$work/gold.csv}
read -ra annotators <<< "${ANNOTATORS:-}"
read -ra judges <<< "${JUDGES:-}"
step() { printf '\n== %s\n' "$1" >&2; }

step "1. Extract pairs, and apply the paper's filters"
if (($# == 0)); then
  python3 "$examples/miniature_calls.py" "$work/calls"
  set -- "$work/calls"
fi
sidestep extract "$@" --filter paper -o "$work/pairs.parquet"

step "2. Seat the panel"
# Half of the example labels teach a second annotator. The other half, from other companies, stand in for a gold set.
head -n 25 "$examples/labelled.csv" > "$work/taught.csv"
sed 2,25d "$examples/labelled.csv" > "$work/gold.csv"
if ((${#annotators[@]} == 0)); then
  [[ -d $work/second ]] || sidestep train finetune --data "$work/taught.csv" -o "$work/second"
  annotators=(bundled "$work/second")
fi
((${#judges[@]})) || judges=("${annotators[@]}" "$base")

step "3. Annotate: two annotators, and three judges for their disputes"
sidestep annotate "$work/pairs.parquet" "${annotators[@]/#/--annotator=}" "${judges[@]/#/--judge=}" \
  --prompt paper --judge-prompt paper -o "$work/labels.parquet" --report "$work/annotation.html"

step "4. Draw balanced splits"
sidestep split "$work/labels.parquet" --stage1 "${STAGE1:-48}" --stage2 "${STAGE2:-18}" --gold 0 --fit -o "$work/splits"

step "5. Train stage 1, then stage 2 twice, and compare the variants"
# With so few rows, a batch of 32 would leave too few steps to learn anything.
sidestep train miniature --set "model=$base" --set batch=6 --data "$work/splits" --gold "$gold" -o "$work/model"

step "6. Evaluate beside the bundled model"
sidestep evaluate "$gold" --model "$work/model" --model bundled --prior balanced -o "$work/leaderboard.html"

step "Open annotation.html, model/report.html and leaderboard.html in $work"
