"""The list of runs, search, and experiments."""

import json
import re
import shutil

import pytest
from browsing import click, show, texts
from busy_shop import record_shop

from ptclisp.kernel.recording.vocabulary import fingerprint

ROUTE = {"alias": "local", "installation_revision": "v1"}
PRICED = {"input": 5, "output": 1, "total_cost": {"currency": "USD", "microunits": 700}}


def test_a_cost_that_is_not_known_is_marked_in_the_plot(page, served):
    store, _ = served
    priced, failed = (store.story(number, second=9 * number).begin() for number in (1, 2))
    priced.call("llm-request", {}, {"status": "ok"}, **ROUTE, usage=PRICED)
    failed.call("llm-request", {}, {"status": "error"}, **ROUTE, reason="timeout")
    show(page, served, priced.stop(), failed.stop("error"))
    plot = page.get_by_role("region", name="Cost")
    known, unknown = (plot.locator(f"rect.{series}").bounding_box() for series in ("cost", "unknown"))
    assert unknown["x"] > known["x"] and unknown["height"] == pytest.approx(known["height"], abs=2)
    assert texts(page, ".usage tbody td") == ["(alias local)", "2", "1", "≥ 5", "≥ 1", "≥ $0.000700"]
    assert "1 call reported no cost" in page.get_by_role("region", name="Models").inner_text()


def test_the_median_of_two_lies_between_them(page, served):
    stories = [served[0].story(number).stop() for number in (1, 2)]
    for story, ended in zip(stories, ("10:00:01", "10:00:03")):
        story.events[-1]["timestamp"] = f"2026-09-01T{ended}.000000Z"
    show(page, served, *stories)
    assert texts(page, ".tiles strong")[2] == "2,000 ms"


def test_runs_ticked_on_two_pages_are_compared(page, served):
    store, _ = served
    show(page, served, *(store.story(n, second=n).stop() for n in range(1, 61)))
    page.get_by_label(f"Compare {store.ref(58)}").check()
    click(page, "Next")
    page.get_by_label(f"Compare {store.ref(3)}").check()
    click(page, "Compare two", "button")
    assert texts(page, "thead code") == [store.ref(3), store.ref(58)]


def test_filters_add_up_and_a_mistake_stays_beside_the_form(page, served):
    store, _ = served
    stories = []
    for number in range(1, 9):
        tags = {"cohort": "baseline" if number % 2 else "candidate", "mode": "agent"}
        story = store.story(number, second=number, labels={"tags": tags}).begin()
        if number > 4:
            story.call("llm-request", {}, {"status": "ok"}, **ROUTE, usage=PRICED)
        stories.append(story.stop("error" if number == 7 else "ok"))
    show(page, served, *stories, path="?status=ok")
    click(page, "cohort=baseline")
    click(page, "mode=agent")
    assert texts(page, ".runs code") == [store.ref(n) for n in (5, 3, 1)]
    click(page, "(alias local)")
    assert texts(page, ".runs code") == [store.ref(5)]
    page.get_by_label("Tags").fill("cohort")
    click(page, "Filter", "button")
    assert "KEY=VALUE" in page.get_by_role("alert").inner_text()
    assert [page.get_by_label(name).input_value() for name in ("Status", "Tags")] == ["ok", "cohort"]


def test_a_link_to_a_page_outlives_the_viewer_and_new_runs(page, store, start_viewer):
    story = store.story(1, second=1).begin()
    for number in range(70):
        story.call(f"tool-{number}", {}, {"status": "ok", "value": 1})
    store.save(story.stop(), *(store.story(n, second=n).stop() for n in range(2, 121)))
    arguments = "--traces", store.traces, "--inspection", store.inspection
    first = start_viewer(*arguments)
    paths = []
    for path in ("", f"read?id={story.run_id}&collection=capability_calls"):
        page.goto(first.url + path)
        click(page, "Next")
        paths.append(page.url.removeprefix(first.url))
    store.save(store.story(121, second=121).stop())
    url = start_viewer(*arguments).url
    for path, items, starts in [
        (paths[0], ".runs code", [store.ref(n) for n in (71, 21, 71)]),
        (paths[1], "article h2", ["tool-20", "tool-60", "tool-40"]),
    ]:
        page.goto(url + path)
        found = [texts(page, items)[0]]
        for way in ("Last", "Previous"):
            click(page, way)
            found.append(texts(page, items)[0])
        assert found == starts


def test_a_copied_trace_is_named_with_its_original(page, served):
    store, viewer = served
    story = store.story().stop()
    shutil.copy(store.save(story).trace_path(story), store.traces / f"{story.run_id} copy.jsonl")
    show(page, served, path="isolation")
    assert texts(page, "td code") == [f"{story.run_id} copy.jsonl", f"{story.run_id}.jsonl"]


def test_labels_select_runs_and_search_leads_to_the_record(page, start_viewer, tmp_path):
    count = record_shop(tmp_path / ".ptc", 8)["customer", "Café Zoë"]
    page.goto(start_viewer(tmp_path, "--private").url)
    click(page, "customer=Café Zoë")
    runs = texts(page, ".runs code")
    assert 0 < len(runs) == count < 8
    click(page, "Search")
    page.get_by_role("searchbox").fill("café zoë")
    click(page, "Search", "button")
    assert list(dict.fromkeys(texts(page, ".hits .named code"))) == runs
    assert set(texts(page, "mark")) == {"Café Zoë"}
    click(page, "result of order")
    assert texts(page, "article h2") == ["order"] and "Café Zoë" in page.inner_text("article")


def test_a_long_search_goes_in_stretches_and_takes_in_new_runs(page, served):
    store, viewer = served
    oldest, newest = (store.story(number, second=number).begin() for number in (1, 600))
    for story in (oldest, newest):
        story.call("find", {}, {"status": "ok", "value": "a needle"})
    show(page, served, oldest.stop(), *(store.story(n, second=n).stop() for n in range(2, 520)))
    assert "to go" in viewer.ask("search?q=hay").text
    page.goto(viewer.url + "search?q=needle")
    page.locator("mark").wait_for()
    assert "in 519 runs searched" in page.inner_text("main") and texts(page, "#unfinished") == []
    store.save(newest.stop())
    page.locator("mark").nth(1).wait_for()
    assert texts(page, ".hits .named code") == [newest.run_id, oldest.run_id]


def test_the_model_filter_selects_the_runs_that_the_command_does(page, served, ptc):
    store, _ = served
    called = store.story(1).begin()
    called.call("llm-request", {}, {"status": "ok"}, **ROUTE, usage=PRICED)
    labelled = store.story(2, second=2, labels={"model": fingerprint("local")})
    show(page, served, called.stop(), labelled.stop(), store.story(3).stop(), path="?model=local")
    listed = ptc("runs", "--traces", store.traces, "--model", "local", "--json").json["runs"]
    assert texts(page, ".runs code") == [run["run_id"] for run in listed] == [store.ref(2), store.ref(1)]


def test_an_experiment_shows_its_arms_intervals_and_cases(page, start_viewer, ptc, tmp_path, monkeypatch):
    ptc("init", "triage", "--example", "triage")
    monkeypatch.chdir(tmp_path / "triage")
    arms = "--arm", "shipped", "--arm", "direct=direct.clj"
    report = ptc("eval", "--cases", "cases.jsonl", *arms, "--experiment", "trial", "--json").json
    page.goto(start_viewer(tmp_path / "triage", "--private").url)
    click(page, "Experiments")
    click(page, "trial")
    assert report["verdict"] in page.inner_text("#verdict")
    assert texts(page, "[aria-label=Arms] tr:has-text('Passed') td") == ["3 of 10", "10 of 10"]

    passes = report["comparisons"][0]["differences"]["passes"]
    plot = page.get_by_role("region", name="Difference in passes")
    zero, low, high = (
        plot.locator(line).evaluate(f"line => line.{end}.baseVal.value")
        for line, end in ((".zero", "x1"), (".interval", "x1"), (".interval", "x2"))
    )
    assert (low - zero) / (high - zero) == pytest.approx(passes["low"] / passes["high"], abs=0.01)

    changed = report["comparisons"][0]["changed"][0]
    cases = page.get_by_role("region", name="Cases")
    assert cases.locator("a.badge[href]").count() == 20
    cases.locator("a.badge").first.click()
    page.wait_for_url(re.compile(changed["baseline_run"]))
    page.go_back()
    click(page, "compare")
    assert changed["run"] in page.inner_text("[aria-label=Totals]")

    written = "analysis/failed-calls"  # by the model, in the programs of the first arm
    assert written in report["arms"][0]["ergonomics"]["unknown_names"]
    public = start_viewer(tmp_path / "triage")
    assert (
        json.loads(public.ask("experiment.json?name=trial").body)["arms"][0]["ergonomics"]["unknown_names"]
        == {}
    )
    page.goto(public.url + "experiment?name=trial")
    assert texts(page, "tr:has-text('Names not found') td") == ["shown with --private"] * 2
    assert public.ask("/experiment.json?name=trial").status == 404
