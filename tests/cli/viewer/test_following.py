"""Pages keep up with the runs, and leave the reader alone."""

import threading

from browsing import click, show, texts

from ptclisp.agents import Agent, tool


def test_it_starts_on_an_empty_project_and_the_first_run_appears(page, start_viewer, write_project, ptc):
    project = write_project("(return 1)", labels={"name": "nightly"})
    viewer = start_viewer(project, "--private")
    page.goto(viewer.url)
    assert "no runs here yet" in page.inner_text("main") and texts(page, "[role=note]") == []
    assert ptc("run", project).status == 0
    page.locator(".runs .badge.good").wait_for()
    assert texts(page, ".runs .named b") == ["nightly"]
    viewer.stop()
    page.get_by_text("the viewer has stopped").wait_for()


def test_what_was_typed_and_ticked_stays_as_runs_arrive(page, served):
    store, _ = served
    show(page, served, store.story(1).stop())
    page.get_by_label(f"Compare {store.ref(1)}").check()
    page.get_by_label("Status").select_option("error")
    page.get_by_label("Tags").press_sequentially("mode=ag")
    store.save(store.story(2, second=5).stop())
    page.get_by_label(f"Compare {store.ref(2)}").wait_for()
    page.keyboard.type("ent")
    assert [page.get_by_label(name).input_value() for name in ("Status", "Tags")] == ["error", "mode=agent"]
    assert [box.is_checked() for box in page.get_by_role("checkbox").all()] == [False, True]


def test_a_conversation_grows_while_what_was_opened_stays_open(page, start_viewer, tmp_path):
    is_let_go = threading.Event()

    def wait() -> bool:
        return is_let_go.wait(60)

    agent = Agent(
        ["(tool/wait {})", "All done."], tools=[tool(wait, effect="read")], record=tmp_path / ".ptc"
    )
    Agent(["Hello."], record=tmp_path / ".ptc").run_sync("Greet.")
    page.goto(start_viewer(tmp_path, "--private").url + "?status=open")
    running = threading.Thread(target=agent.run_sync, args=["Wait."])
    running.start()
    try:
        click(page, "cmd-")
        page.locator(".call.unfinished", has_text="tool/wait").wait_for()
        click(page, "Conversation")
        page.get_by_text("System prompt").click()
        prompt = page.locator("details pre")
        scrolled = prompt.evaluate("it => { it.scrollTop = 40; return it.scrollTop }")
        page.locator(".asked pre").select_text()
    finally:
        is_let_go.set()
        running.join()
    page.get_by_text("Complete private overlay.", exact=True).wait_for()
    assert texts(page, "article h2") == ["Turn 1", "Turn 2"]
    assert prompt.is_visible() and prompt.evaluate("it => it.scrollTop") == scrolled > 0
    assert page.evaluate("getSelection().toString()").startswith("Wait.")
