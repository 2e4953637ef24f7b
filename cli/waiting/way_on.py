"""What to type so that a run goes on: a command, or Python for a run that Python recorded."""

import json
import shlex
from collections.abc import Sequence

from ...analysis.running.journal.history import History
from ...analysis.running.project_notes import project_note
from ...kernel.execution.answers import PendingCall


def commands(run_id: str, calls: Sequence[PendingCall], options: Sequence[str]) -> list[str]:
    """`options` are those that the command needs to find the run, and to end it as was asked."""
    words = ["ptc", "resume", run_id, *options]
    approvable = [call for call in calls if not call.in_doubt]
    lines = []
    if not calls:
        lines += ["To go on:", "  " + shlex.join(words)]
    if approvable:
        approvals = [word for call in approvable for word in ("--approve", call.id)]
        lines += ["To approve:", "  " + shlex.join(words + approvals)]
        lines.append("In place of --approve ID, give --deny ID=REASON or --answer ID=JSON.")
    # Nothing that can be pasted as it stands makes a write twice.
    if doubts := [word for call in calls if call.in_doubt for word in ("--answer", f"{call.id}=JSON")]:
        lines += [
            "If a call in doubt took effect, put its result for JSON:",
            "  " + shlex.join(words + doubts),
        ]
        lines.append("If it did not, --approve ID makes it again, and --deny ID=REASON gives it up.")
    return lines


def in_python(history: History) -> list[str]:
    """Nothing, if a command can resume it."""
    notes = history.header.get("notes", {})
    noted = project_note(notes)
    if noted and not noted["needs_python"]:
        return []
    run = json.dumps(history.run_id)
    if noted:
        call = f"run_project(path, resume={run}"
    elif "session" in history.header:
        call = f"resume_session(kernel, store, {run}"
    elif "labels" in notes and "task" in history.header.get("input", {}):
        call = f"agent.resume_sync({run}"
    else:
        call = f"resume_run(kernel, store, {run}"
    pending = history.pending()
    if approvable := [each.id for each in pending if not each.in_doubt]:
        call += f", approve={json.dumps(approvable)}"
    if doubts := [f"{json.dumps(each.id)}: its_result" for each in pending if each.in_doubt]:
        call += f", answers={{{', '.join(doubts)}}}"
    lines = [
        "Python recorded this run, and has its tools. Resume it there, with the same tools:",
        f"  {call})",
    ]
    if pending:
        lines.append("Each call takes one of approve=[ID], deny={ID: reason} and answers={ID: value}.")
    return lines
