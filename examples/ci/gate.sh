#!/usr/bin/env bash
# Benchmarks a task, and fails if it got slower than the baseline.
#
#   gate.sh BASELINE RESULTS --task TASK [other options of `isaaclab-bench runtime`]
#
# BASELINE       A folder of bundles. If it does not exist, this is the first run, and its bundles become the baseline.
# RESULTS        A new folder. It gets runs/, verdict.md and verdict.xml (JUnit).
# REPEATS        The number of runs (default: 5).
# COMPARE_FLAGS  For `isaaclab-bench compare`, such as "--threshold 0.1 --allow_inconclusive".
#
# Exits with 0 if all is well, 1 for a regression or a failed run, 2 for wrong usage, and 3 without a verdict.
set -euo pipefail

if (($# < 3)); then
    echo "usage: gate.sh BASELINE RESULTS --task TASK [options]" >&2
    exit 2
fi
baseline=$1 results=$2
shift 2
if [[ -e $results/runs ]]; then
    echo "error: $results/runs exists, and its old runs would count as new ones." >&2
    exit 2
fi

# A failed run (1) goes on to the comparison, which puts its cause into both reports.
run_status=0
isaaclab-bench runtime "$@" --repeats "${REPEATS:-5}" --output_path "$results/runs" || run_status=$?
((run_status <= 1)) || exit "$run_status"

read -ra flags <<<"${COMPARE_FLAGS:-}"
flags+=(--markdown "$results/verdict.md" --junit "$results/verdict.xml")
# Only the first run is excused. Later, a baseline that does not fit must not pass for a check.
[[ -e $baseline ]] || flags+=(--allow_not_comparable)
isaaclab-bench compare "$baseline" "$results/runs" "${flags[@]}"
((run_status == 0)) || exit "$run_status"

# The baseline then stays put. If it followed each passing run, small losses would add up unseen.
if [[ ! -e $baseline ]]; then
    mkdir -p "$(dirname "$baseline")"
    cp -R "$results/runs" "$baseline"
    echo "There was no baseline, so these runs are now the baseline."
fi
