from ptclisp.agents import ProgramTool


def test_the_programs_of_a_conversation_open_while_it_goes_on(start_viewer, tmp_path):
    root = tmp_path / ".ptc"
    programs = ProgramTool({"refund": lambda cents: "sent"}, approval=["refund"], record=root)
    done = programs.execute_sync("(def amount 31337)", conversation="a")
    waiting = programs.execute_sync("(tool/refund {:cents amount})", conversation="a")
    viewer = start_viewer("--traces", root / "traces", "--inspection", root / "inspection")
    assert "(def amount 31337)" in viewer.ask(f"run?id={done.run_id}").text
    assert "waiting" in viewer.ask(f"run?id={waiting.run_id}").text.lower()


def test_a_recalled_failure_shows_the_exception_of_the_run_that_made_the_call(start_viewer, tmp_path):
    attempts = []

    def find():
        attempts.append(1)
        raise KeyError(f"attempt {len(attempts)}")

    root = tmp_path / ".ptc"
    programs = ProgramTool({"find": find, "pay": lambda: "sent"}, approval=["pay"], record=root)
    result = programs.execute_sync(
        "(dotimes [_ 2] (try (tool/find {}) (catch Exception e nil)) (tool/pay {}))"
    )
    while result.pending:
        result = programs.resume_sync(result.run_id, approve=[result.pending[0].id])
    viewer = start_viewer("--traces", root / "traces", "--inspection", root / "inspection")
    text = viewer.ask(f"read?id={result.run_id}&collection=capability_calls").text
    assert (len(attempts), text.count("Raised")) == (2, 2)
    assert text.index("attempt 1") < text.index("attempt 2")
