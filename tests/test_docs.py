"""The examples of the manual run.

A page's blocks run in order, in one new directory. Python blocks share a namespace. In a `clojure` block with
`; =>`, each line up to that mark must print as what follows it. In a `console` block, each `$` command must
succeed and show the lines under it, where `...` stands for anything.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ptclisp

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def run_clojure(block):
    session, pending = ptclisp.Session(), []
    for line in block.splitlines():
        program, mark, expected = line.partition(" ; => ")
        pending.append(program)
        if mark:
            assert session.run("\n".join(pending)).text == expected, line
            pending = []


def split_command(entry):
    """A command goes on after a backslash, or to the end of its here-document."""
    if heredoc := re.match(r".*<<-? ?'?(\w+)'?.*\n(?s:.*?)^\1$", entry, re.MULTILINE):
        return heredoc[0], entry[heredoc.end() :]
    command = re.match(r"(?:.*\\\n)*.*", entry)[0]
    return command, entry[len(command) :]


def run_console(block, state):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, shown = split_command(entry)
        done = subprocess.run(
            ["bash", "-c", f"trap 'pwd > \"$HOME/.cwd\"' EXIT\n{command}"],
            cwd=state["cwd"],
            env={"PATH": path, "HOME": str(state["home"]), "LANG": "C.UTF-8", "COLUMNS": "110"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == 0, f"$ {command}\n{done.stdout}"
        state["cwd"] = (state["home"] / ".cwd").read_text().rstrip("\n")
        for line in filter(None, map(str.strip, shown.splitlines())):
            pattern = ".*".join(re.escape(part) for part in " ".join(line.split()).split("..."))
            assert re.search(pattern, " ".join(done.stdout.split())), (
                f"$ {command}\nlacks: {line}\n{done.stdout}"
            )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    (work := tmp_path / "work").mkdir()
    namespace, state = {"__name__": "__main__"}, {"cwd": work, "home": home}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        monkeypatch.chdir(state["cwd"])
        if language == "python":
            exec(compile(block, str(page), "exec"), namespace)
        elif language == "console":
            run_console(block, state)
        elif language == "clojure" and " ; => " in block:
            run_clojure(block)


def test_links_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
