#!/bin/sh
# Run the example workflows, one of which fails, then question their traces. Needs ptc on PATH.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/traces" "$work/sessions"

# run NAME STATUS: run one example and insist on its exit status.
run() {
  printf '\n$ ptc run %s/ptc.json --trace-dir traces\n' "$1"
  status=0
  ptc run "$1/ptc.json" --trace-dir "$work/traces" || status=$?
  if [ "$status" -ne "$2" ]; then
    echo "demo: $1 exited with $status, not $2" >&2
    exit 1
  fi
}

run hello 0
run rainfall 0
run quiz 0
printf '\nThe next workflow fails on purpose.\n'
run ledger 5

printf '\n$ ptc repl --profile run-analysis-v1 --resource traces=traces --load summary.clj\n'
ptc repl --profile run-analysis-v1 --resource "traces=$work/traces" \
  --session-trace-dir "$work/sessions" --load summary.clj </dev/null
