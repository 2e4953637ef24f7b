from ptclisp.agents import ProgramTool


def test_the_programs_of_a_conversation_open_while_it_goes_on(start_viewer, tmp_path):
    root = tmp_path / ".ptc"
    programs = ProgramTool({"refund": lambda cents: "sent"}, approval=["refund"], record=root)
    done = programs.execute_sync("(def amount 31337)", conversation="a")
    waiting = programs.execute_sync("(tool/refund {:cents amount})", conversation="a")
    viewer = start_viewer("--traces", root / "traces", "--inspection", root / "inspection")
    assert "(def amount 31337)" in viewer.ask(f"run?id={done.run_id}").text
    assert "waiting" in viewer.ask(f"run?id={waiting.run_id}").text.lower()
