"""A run that draws random numbers, or reads lazy sequences, replays alike."""

import random
import time

from ptclisp.analysis import run_project
from ptclisp.kernel import Capability


def test_draws_replay_in_workflows_missions_and_pmap(write_project):
    def echo(arguments):
        time.sleep(random.random() / 200)
        return arguments

    body = """(let [ids (repeatedly random-uuid)
                    item (fn [n] (tool/echo {})
                           [(rand) (nth ids n) (:value (tool/echo {:drawn (lazy-seq [(rand-int 99999)])}))])]
                [(pmap item (range 8))
                 (shuffle (range 20))
                 (:value (kernel/eval "default" (program (Math/random))))])"""
    project = write_project(body, libraries=["kernel"], missions={"default": {}})
    capabilities = [Capability("echo", echo, effect="read")]
    first = run_project(project, capabilities=capabilities)
    assert run_project(project, replay=first.paths["inspection"]).value == first.value
    assert run_project(project, capabilities=capabilities).value != first.value
    items, _, in_mission = first.value
    assert [type(echoed["drawn"][0]) for _, _, echoed in items] == [int] * 8
    assert 0 <= in_mission < 1
