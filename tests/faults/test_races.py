"""Writers that race each other, and readers whose files grow or are replaced."""

import json
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from ptclisp.analysis import EvidenceError, open_traces, run_project, verify
from ptclisp.kernel import Capability, KernelError


@contextmanager
def meanwhile(action):
    """Repeat `action` on another thread for as long as the block lasts."""
    over = threading.Event()

    def repeat():
        while not over.is_set():
            action()

    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(repeat)
        try:
            yield
        finally:
            over.set()
        work.result()


@pytest.mark.parametrize("option", ["output", "private_output", "inspect", "envelope"])
def test_of_runs_that_race_for_a_destination_one_works_and_the_rest_are_refused(
    write_project, tmp_path, option
):
    project, start = write_project("(:value (tool/work input))"), threading.Barrier(4)
    place, worked = tmp_path / "one.ptcins", []
    tools = [Capability("work", lambda arguments: worked.append(arguments) or arguments["n"])]

    def race(n):
        start.wait()
        try:
            return run_project(project, input={"n": n}, capabilities=tools, **{option: place})
        except KernelError as error:
            return error

    with ThreadPoolExecutor(4) as pool:
        endings = list(pool.map(race, range(4)))
    (winner,) = [ending for ending in endings if not isinstance(ending, KernelError)]
    assert worked == [{"n": winner.value}]
    assert all(str(place) in ending.message for ending in endings if ending is not winner)
    assert sorted(os.listdir(tmp_path)) == ["app", place.name]
    assert not list(project.rglob(".ptc-private-*"))
    report = verify([project / ".ptc", *[place] * (option == "inspect")])
    assert (report.traces, report.artifacts, report.problems) == (1, 1, [])
    if option.endswith("output"):
        assert json.loads(place.read_bytes()) == winner.value


def test_a_directory_opens_at_any_moment_while_runs_write_to_it(write_project):
    project = write_project("(count (pmap #(tool/work {:n %}) (range 5)))")
    root, tools, known = project / ".ptc", [Capability("work", dict)], set()
    run_project(project, capabilities=tools)
    with meanwhile(lambda: run_project(project, capabilities=tools).value):
        while len(known) < 30:
            with open_traces(root / "traces", inspection=root / "inspection") as evidence:
                page = evidence.runs(limit=100)
                assert "isolation" not in page
                listed = {run["run_id"] for run in page["items"]}
                assert listed >= known or len(listed) == 100
                assert {(run["complete"], run["status"]) for run in page["items"]} <= {
                    (True, "ok"),
                    (False, None),
                }
                known = listed


@pytest.mark.parametrize("folder", ["traces", "inspection"])
def test_a_reader_whose_files_are_replaced_answers_rightly_or_says_so(write_project, tmp_path, folder):
    project, chance = write_project("(:n input)"), random.Random(5)
    values = {run_project(project, input={"n": n}).run_id: n for n in range(4)}
    root = project / ".ptc"
    victims = sorted((root / folder).iterdir())

    def replace():
        victim = chance.choice(victims)
        (tmp_path / "copy").write_bytes(victim.read_bytes())
        (tmp_path / "copy").replace(victim)
        threading.Event().wait(chance.uniform(0, 0.01))

    def read():
        with open_traces(root / "traces", inspection=root / "inspection") as evidence:
            for file in evidence.left_out:
                raise EvidenceError(file.code, file.message)
            return {
                run["run_id"]: evidence.open(run["run_id"])["result"]["value"]
                for run in evidence.runs()["items"]
            }

    with meanwhile(replace):
        for _ in range(25):
            try:
                assert read() == values
            except EvidenceError as error:
                assert error.code == "source_changed" and "again" in error.message
    assert read() == values
