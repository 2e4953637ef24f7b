#!/bin/sh
# Run the example workflows and agents, some of which fail, then question their evidence. Needs ptc on PATH.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/traces" "$work/sessions" "$work/agent-traces" "$work/inspection" "$work/replay"
# A copy, because a project keeps its evidence beside it.
cp -R hello rainfall quiz ledger bookshop timetable summary.clj turns.clj "$work"
cd "$work"

# show STATUS ARGUMENT...: run ptc, and insist on its exit status.
show() {
  expected=$1
  shift
  printf '\n$ ptc %s\n' "$*"
  status=0
  ptc "$@" </dev/null 2>&1 || status=$?
  if [ "$status" -ne "$expected" ]; then
    echo "demo: ptc $* exited with $status, not $expected" >&2
    exit 1
  fi
}

# agent NAME STATUS
agent() {
  show "$2" run "$1" --trace-dir agent-traces --inspect "inspection/$1.ptcins" --replay-dir replay
}

echo '== Workflows'
show 0 run hello/ptc.json --trace-dir traces
show 0 run rainfall/ptc.json --trace-dir traces
show 0 run quiz/ptc.json --trace-dir traces
printf '\nThe next workflow fails on purpose.\n'
show 5 run ledger/ptc.json --trace-dir traces
show 0 repl --profile run-analysis-v1 --resource traces=traces --session-trace-dir sessions --load summary.clj

printf '\n== Agents\n\nTheir replies are scripted: no model is called, and the tokens and costs are made up.\n'
printf '\nThis agent makes a mistake, reads the error, and corrects it.\n'
agent bookshop 0
printf '\nThis one runs out of turns, on purpose.\n'
agent timetable 6
show 0 repl --traces agent-traces --inspection inspection --private-unattended \
  --session-trace-dir sessions --load turns.clj
show 0 runs --traces agent-traces --cost

printf '\n== Replay\n\nThe first agent again, with every reply taken from its evidence.\n'
show 0 run bookshop --replay inspection/bookshop.ptcins --replay-dir replay
