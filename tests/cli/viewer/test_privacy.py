"""What the token and the private grant each let a browser see."""

import pytest
from browsing import click, texts

from ptclisp.agents import Agent, tool

MARKUP = '</a><img src=x onerror="alert(1)">'


def refund(note: str) -> str:
    return "paid"


@pytest.fixture
def agent(tmp_path):
    script = ['(tool/refund {:note "classified"})', "Done."]
    return Agent(script, tools=[tool(refund, approval=True)], record=tmp_path / ".ptc")


def test_labels_and_waiting_calls_need_the_token(page, start_viewer, agent, tmp_path):
    agent.run_sync("Refund.", labels={"customer": "Globex"})
    viewer = start_viewer(tmp_path)
    page.goto(viewer.url)
    assert "customer=Globex" in texts(page, ".runs .chip")
    assert "tool/refund" in page.get_by_role("region", name="Waiting").inner_text()

    page.goto(viewer.origin)
    assert "open the whole address" in page.inner_text("#guest")
    agent.run_sync("Refund.", labels={"customer": "Globex"})
    page.locator(".runs .named").nth(1).wait_for()
    assert "Globex" not in page.content() and "resume_sync" not in page.content()
    for path in ("run?id=latest", "run.json?id=latest", "read?id=latest&collection=activity"):
        reply = viewer.ask("/" + path)
        assert reply.status == 200 and "Globex" not in reply.body and "classified" not in reply.body
    assert viewer.ask("/an-old-token/").status == 403


def test_text_stays_text_when_a_page_changes_in_place(page, start_viewer, agent, tmp_path):
    agent.run_sync("Refund.")
    page.goto(start_viewer(tmp_path, "--private").url)
    run = agent.run_sync(MARKUP, labels={"note": MARKUP})
    page.get_by_label(f"Compare {run.id}").check()
    assert f"note={MARKUP}" in texts(page, ".runs .chip") and page.locator("img").count() == 0
    click(page, "Search")
    page.get_by_role("searchbox").fill(MARKUP)
    click(page, "Search", "button")
    later = agent.run_sync(MARKUP)
    page.locator(".hits", has_text=later.id).wait_for()
    assert set(texts(page, "mark")) == {MARKUP} and page.locator("img").count() == 0
