"""`try` and atoms in a recorded run that waits for approval."""

import ptclisp
from ptclisp.analysis import open_store, record_session, resume_session
from ptclisp.kernel import Application, Component, Kernel, Mission

PROGRAM = """
(def done (atom []))
(try
  (pmap #(try (swap! done conj (tool/refund {:n %})) (catch Throwable e (swap! done conj :failed))) [1 2 3])
  (finally (tool/close)))
@done"""


def test_a_wait_passes_every_handler_and_they_run_once_it_is_resumed():
    calls = []

    def refund(n: int):
        calls.append(n)
        if n == 2:
            raise ValueError("declined")
        return n

    def close():
        calls.append("close")

    main = Component("main", "(ns main) (defn run [input] 1)")
    kernel = Kernel(
        Application("main/run", [main], {"default": Mission(calls="values")}),
        mission_capabilities={"default": [ptclisp.tool(refund, approval=True), close]},
    )
    store = open_store()
    waiting = record_session(kernel, store, "default")
    assert waiting.evaluate(PROGRAM).outcome == "waiting"
    assert (len(waiting.pending), calls) == (3, [])

    resumed = resume_session(kernel, store, waiting.run_id, approve=[call.id for call in waiting.pending])
    assert str(resumed.last.value) == "[1, :failed, 3]"
    assert (sorted(calls[:3]), calls[3:]) == ([1, 2, 3], ["close"])
