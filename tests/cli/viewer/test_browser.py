"""Each page, as a person uses it in Chromium."""

import pytest
from browsing import click, show, texts

MARKUP = """</pre></title><script>alert(1)</script><img src=x onerror="alert(2)">' " &amp; {{ 7 * 7 }}"""
USD = {"currency": "USD", "microunits": 1_250}
SPENDS = {
    "no model use": {"state": "empty"},
    "incomplete": {"state": "incomplete"},
    "unpriced": {"state": "unpriced", "input": 3, "output": 2},
    "$0.001250": {"state": "available", "input": 8, "output": 6, "total_cost": USD},
    "overflow": {"state": "overflow"},
}


def test_runs_are_paged_and_filtered(page, served):
    store, _ = served
    stories = [
        store.story(n, second=n, labels={"tags": {"cohort": "candidate" if n % 2 else "baseline"}})
        for n in range(1, 61)
    ]
    show(page, served, *(each.stop("error" if each.second % 10 == 0 else "ok") for each in stories))
    assert texts(page, ".runs code") == [store.ref(n) for n in range(60, 10, -1)]
    assert texts(page, ".tiles strong")[:2] == ["60", "6"]
    click(page, "Next")
    assert texts(page, ".runs code") == [store.ref(n) for n in range(10, 0, -1)]

    click(page, "cohort=baseline")
    assert len(texts(page, ".runs code")) == 30
    page.get_by_label("Status").select_option("error")
    page.get_by_label("From").fill("2026-09-01 10:00:35")
    click(page, "Filter", "button")
    assert texts(page, ".runs code") == [store.ref(n) for n in (60, 50, 40)]

    page.get_by_label("From").fill("last summer")
    click(page, "Filter", "button")
    assert "'last summer' is not a time" in page.get_by_role("alert").inner_text()


def test_plots_are_drawn_to_scale_and_a_bar_selects_its_runs(page, served):
    store, _ = served
    stories = [store.story(n, second=0).stop() for n in (1, 2, 3)] + [store.story(4, second=9).stop("error")]
    show(page, served, *stories)
    plot = page.get_by_role("region", name="Outcomes")
    good, bad = (plot.locator(f"rect.{tone}").bounding_box() for tone in ("good", "bad"))
    assert good["height"] == pytest.approx(3 * bad["height"], rel=0.02) and good["x"] < bad["x"]
    assert page.get_by_role("region", name="Duration").locator("rect.median").count() == 2
    assert "Nothing was measured" in page.get_by_role("region", name="Cost").inner_text()
    with page.expect_navigation():
        plot.locator("rect.hit").last.click()
    assert texts(page, ".runs code") == [store.ref(4)]


def test_the_five_spend_states_are_told_apart(page, served):
    store, _ = served
    stories = [store.story(n, second=10 - n).stop() for n in range(1, 7)]
    for story, spend in zip(stories, SPENDS.values()):
        story.events[-1]["data"]["usage"]["llm_spend"] = spend
    show(page, served, *stories)
    assert texts(page, ".runs [class*=spend-]") == [*SPENDS, "not recorded"]
    colours = page.locator(".runs .badge[class*=spend-]").evaluate_all(
        "all => all.map(each => getComputedStyle(each).color)"
    )
    assert len(set(colours)) == 5
    assert texts(page, ".tiles dd")[-1] == "≥ $0.001250some calls went unreported"
    assert page.get_by_role("region", name="Cost").locator("rect.cost").count() == 1


def test_reload_finds_new_runs_and_names_damaged_files(page, served):
    store, _ = served
    show(page, served)
    assert "no runs here yet" in page.inner_text("main")
    store.save(store.story(1).stop())
    (store.traces / "torn.jsonl").write_bytes(store.story("torn").trace() + b"{oops\n")
    click(page, "Reload", "button")
    assert texts(page, ".runs code") == [store.ref(1)]
    assert "1 damaged trace file is isolated" in texts(page, "#isolation")[0]
    click(page, "See why")
    name, reason, rule = texts(page, "td")
    assert (name, reason, rule[:7]) == ("torn.jsonl", "malformed_jsonl", "line 2:")
    (store.traces / "torn.jsonl").unlink()
    click(page, "Reload", "button")
    assert "No file is isolated" in page.inner_text("main")


def test_a_run_shows_its_waterfall_budgets_preludes_and_annotations(page, served):
    store, _ = served
    story = store.story(1).prelude({"util": ("(ns util)", []), "main": ("(ns main)", ["util"])}).begin()
    story.call("slow", {}, {"status": "ok", "value": 1}, duration_ms=4)
    story.call("runtime-usage", {}, {"status": "ok", "value": 1})
    story.event("workflow-annotation", annotation_type="progress", data={"stage": "planning"})
    story.call("quick", {}, {"status": "error"}, reason="denied", duration_ms=1)
    story.event("evaluation-stopped", evaluation_id="w", environment="workflow", status="ok")
    ledger = {
        "state": "available",
        "limit": 1000,
        "reserved": 0,
        "charged": 40,
        "remaining": 960,
        "refused": 2,
    }
    story.finish({"answer": 42}).events[-1]["data"]["usage"]["llm_budget"]["total_tokens"] = ledger
    show(page, served, story)
    click(page, story.run_id)

    assert texts(page, ".waterfall td:first-child") == [
        "workflow",
        "tool/slow",
        "note progress",
        "tool/quick",
        "end",
    ]
    whole, slow, _, quick, _ = (
        bar.evaluate("bar => bar.getBBox().width") for bar in page.locator("td rect").all()
    )
    assert whole > slow == pytest.approx(4 * quick, rel=0.02)
    assert "40 of 1,000 2 refused" in texts(page, "[aria-label=Budgets]")[0]
    assert texts(page, "[aria-label=Preludes] .chip") == ["util", "main"]
    assert "stage=planning" in texts(page, "[aria-label=Annotations]")[0]
    assert texts(page, "[aria-label=Result] pre") == ['{"answer": 42}']
    click(page, "With Kernel routes")
    assert "tool/runtime-usage" in texts(page, ".waterfall td:first-child")
    click(page, "Failures")
    assert texts(page, ".waterfall td")[:2] == ["tool/quick", "error denied"]
    click(page, "tool/quick")
    assert texts(page, "article h2") == ["quick"]


def test_every_collection_has_a_page_under_one_notice(page, served):
    story = served[0].rich()
    show(page, served, story, path=f"run?id={story.run_id}")
    for tab, words in {
        "Events": "evaluation_id=evaluation-2",
        "Conversation": "be brief",
        "Model requests": '"messages"',
        "Calls": "Raised KeyError",
        "MCP": "warming up",
        "Programs": "(shop/stock)",
        "Preludes": "(ns util) 2",
        "Prints": "hello",
        "Errors": "boundary_producer",
        "Failure values": "null",
    }.items():
        with page.expect_navigation():
            page.get_by_role("navigation", name="This run").get_by_role("link", name=tab).click()
        assert words in texts(page, "main")[0], tab
        (notice,) = texts(page, "[role=note]")
        assert notice.startswith("Complete private overlay. 2 of 2 model calls and 2 of 2 tool calls")


def test_relationships_lead_from_an_error_to_the_turn_and_the_prelude(page, served):
    story = served[0].rich()
    show(page, served, story, path=f"run?id={story.run_id}")
    assert texts(page, ".waterfall code") == ["(shop/stock)", "(return 1)"]
    click(page, "generated source")
    assert texts(page, "pre.lisp") == ["(return 1)"]
    assert texts(page, "pre.lisp .mi") == ["1"]
    plain, number = (
        page.locator(selector).evaluate("it => getComputedStyle(it).color") for selector in ("pre", "pre .mi")
    )
    assert plain != number
    click(page, "producing turn")
    assert texts(page, "article h2") == ["Turn 2"]
    click(page, "Clear")
    click(page, "evaluated as")
    click(page, "referenced prelude source: shop")
    click(page, "dependency prelude source: util")
    assert texts(page, "pre.lisp") == ["(ns util) 2"]


def test_two_runs_stand_side_by_side(page, served):
    store, _ = served
    stories = []
    for number, program in ((1, "(return 1)"), (2, "(return 2)")):
        story = store.story(number, second=number).prelude({"main": (f"(ns main)\n{number}", [])}).begin()
        story.call("same", {}, {"status": "ok", "value": 1})
        story.evaluate(program)
        if number == 2:
            story.call("extra", {}, {"status": "ok", "value": 1})
        stories.append(story.finish(0))
    show(page, served, *stories)
    assert page.get_by_role("button", name="Compare two").is_disabled()
    for story in stories:
        page.get_by_label(f"Compare {story.run_id}").check()
    click(page, "Compare two", "button")

    assert len(texts(page, "[role=note]")) == 1
    assert texts(page, "[aria-label=Preludes] :is(.gd, .gi)") == ["- 1", "+ 2"]
    assert texts(page, "[aria-label=Steps] :is(.gd, .gi)") == ["- (return 1)", "+ (return 2)"]
    click(page, "Differences")
    assert texts(page, "[aria-label=Steps] td.label") == ["3 differs first divergence", "4 only in B"]
    click(page, "Swap")
    assert texts(page, "[aria-label=Steps] :is(.gd, .gi)") == ["- (return 2)", "+ (return 1)"]


def test_a_prompt_full_of_html_stays_text_on_every_page(page, served):
    store, viewer = served
    story = store.story(1, trace_id=MARKUP, labels={"name": MARKUP, "tags": {MARKUP: MARKUP}})
    story.prelude({MARKUP: (MARKUP, [])}, MARKUP).begin()
    story.ask([{"role": MARKUP, "content": MARKUP}], MARKUP, content=MARKUP, system=MARKUP)
    story.evaluate(MARKUP, mission=MARKUP, status=MARKUP)
    story.call(
        MARKUP, {MARKUP: MARKUP}, {"status": MARKUP}, between=lambda key: story.exchange(key, stderr=MARKUP)
    )
    story.event("workflow-annotation", annotation_type=MARKUP, data={MARKUP: MARKUP})
    story.note("execution-prints", prints=[MARKUP], truncated=False)
    story.note("explicit-failure-value", value=MARKUP)
    story.fail(message=MARKUP).events[-1]["data"]["reason"] = MARKUP
    show(page, served, story, store.story(2).stop(), path=f"read?id={story.run_id}&collection=turns")
    assert page.locator("pre").all_text_contents()[:3] == [MARKUP] * 3

    tabs = page.locator(".tabs a").evaluate_all("all => all.map(each => each.href)")
    assert len(tabs) == 11
    compared = f"{viewer.url}compare?id={story.run_id}&id={store.ref(2)}"
    for url in [
        *tabs,
        compared,
        viewer.url,
        f"{viewer.url}search?q=<script>",
        f"{viewer.url}?{MARKUP.replace('&', '')}=x",
    ]:
        page.goto(url)
        assert "<script>alert(1)</script>" in page.locator("main").text_content(), url
        assert page.locator("body script, img, [onerror]").count() == 0, url


def test_without_the_token_nothing_is_served(page, served):
    store, viewer = served
    story = store.rich()
    show(page, served, story)  # having been there leaves no cookie to come back with
    turns = f"read?id={story.run_id}&collection=turns"
    for url in (f"{viewer.origin}/", f"{viewer.origin}/{turns}", f"{viewer.url[:-2]}/{turns}"):
        assert page.goto(url).status == 403
        assert "Open the whole address" in page.content() and story.run_id not in page.content()
    assert page.context.cookies() == []
    assert page.goto(viewer.url + turns).status == 200


def test_a_real_project_without_a_grant_shows_only_its_trace(page, start_viewer, ptc, tmp_path):
    assert ptc("init", "my quiz", "--example", "quiz").status == ptc("run", "my quiz").status == 0
    page.goto(start_viewer(cwd=tmp_path / "my quiz").url)
    click(page, "cmd-")
    assert texts(page, "[role=note]")[0].startswith("Canonical trace only.")
    assert texts(page, ".tabs a") == ["Overview", "Events"]
    assert texts(page, ".waterfall .depth-1").count("program in sandbox") == 3
    click(page, "program in sandbox")
    assert texts(page, "td:nth-child(3)") == ["evaluation-started", "evaluation-stopped"]
