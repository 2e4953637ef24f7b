#!/bin/sh
# Run the example workflows and agents, some of which fail, then question their evidence. Needs ptc on PATH.
# Given the name of a new directory, it leaves its runs there.
set -eu
if [ $# -gt 0 ]; then
  mkdir -p "$1"
  work=$(cd "$1" && pwd)
else
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
fi
cd "$(dirname "$0")"
mkdir "$work/traces" "$work/sessions"
mkdir -m 700 "$work/.ptc" "$work/.ptc/traces" "$work/.ptc/inspection" "$work/.ptc/journal"
# A copy, because a project keeps its evidence beside it.
cp -R hello rainfall quiz ledger bookshop timetable summary.clj turns.clj refund_agent.py "$work"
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
  show "$2" run "$1" --trace-dir .ptc/traces --inspect ".ptc/inspection/$1.ptcins" --replay-dir .ptc/journal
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
show 0 repl --traces .ptc/traces --inspection .ptc/inspection --private-unattended \
  --session-trace-dir sessions --load turns.clj
show 0 runs --traces .ptc/traces --cost

printf '\n== Replay\n\nThe first agent again, with every reply taken from its evidence.\n'
show 0 run bookshop --replay .ptc/inspection/bookshop.ptcins --replay-dir .ptc/journal

printf '\n== Approval\n\nAn agent in Python stops before a refund, and its process ends.\n'
printf '\n$ python refund_agent.py\n'
python refund_agent.py
printf '\nAnother process approves the refund. No earlier call is made again.\n'
printf '\n$ python refund_agent.py approve\n'
python refund_agent.py approve

if [ $# -gt 0 ]; then
  printf '\nTo browse the runs of these agents:\n\n  %s viewer --private "%s"\n' "$(command -v ptc)" "$work"
fi
