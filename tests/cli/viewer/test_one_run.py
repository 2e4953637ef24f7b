"""A run's pages say what happened, and no more."""

import json

import pytest
from browsing import click, show, texts

from ptclisp.agents import Agent, tool

OK = {"status": "ok", "value": 1}
ASKED = {"role": "user", "content": "go"}
# The left edge of a word's first occurrence in an element.
LEFT_OF = """(element, word) => {
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  while (!texts.nextNode().data.includes(word));
  const range = new Range();
  range.setStart(texts.currentNode, texts.currentNode.data.indexOf(word));
  range.setEnd(texts.currentNode, range.startOffset + word.length);
  return range.getBoundingClientRect().left;
}"""


def answer(story, messages, **reply):
    story.call("llm-request", {"messages": messages}, {"status": "ok", "value": reply})
    return [*messages, {"role": "assistant", **reply}]


def test_each_result_names_its_call(page, served):
    story = served[0].story().begin()
    calls = [
        {"id": "a", "name": "run_ptc_lisp", "args": {"program": "(first xs)"}},
        {"id": "b", "name": "weather", "args": {"city": "Oslo"}},
    ]
    messages = answer(story, [ASKED], tool_calls=calls)
    results = [{"role": "tool", "tool_call_id": id, "content": f"answer {id}"} for id in "ba"]
    answer(story, messages + results, content="done")
    second = f"capability-{story.count}"
    show(page, served, story.stop(), path=f"read?id=latest&collection=turns&capability_id={second}")
    assert texts(page, ".fed h3") == ["result of weather b city=Oslo", "result of run_ptc_lisp a (first xs)"]
    assert texts(page, ".fed pre") == ["answer b", "answer a"]


def test_only_a_call_to_run_a_program_looks_like_one_and_a_cut_reply_is_marked(page, served):
    story = served[0].story().begin()
    calls = [
        {"id": "a", "name": "run_python", "args": {"program": "(return 1)"}},
        {"id": "b", "name": "run_ptc_lisp", "args": {"program": "(return 2)", "dry": True}},
    ]
    answer(story, [ASKED], tool_calls=calls, finish_reason="length")
    story.of("capability-stopped")[0]["data"]["finish_reason"] = "length"
    show(page, served, story.stop(), path="read?id=latest&collection=turns")
    assert texts(page, ".answered h3")[1:] == ["calls run_python a", "calls run_ptc_lisp b"]
    assert [json.loads(text) for text in texts(page, "pre.json")] == [call["args"] for call in calls]
    assert texts(page, "pre.lisp") == [] and texts(page, "article .badge") == ["cut short"]
    click(page, "Overview")
    assert texts(page, ".waterfall .model .badge") == ["cut short"]


@pytest.mark.parametrize(("first", "last"), [("שלום", "עולם"), ("مرحبا", "شكرا")])
def test_text_that_runs_from_the_right_keeps_its_order_around_a_latin_word(page, served, first, last):
    text = f"{first} Python {last}"
    story = served[0].story().begin()
    story.call("prose", {}, {"status": "ok", "value": text})
    story.call("long", {}, {"status": "ok", "value": [*range(2_000), text]})
    story.ask([{"role": "user", "content": text}, {"role": "user", "content": f'=> {{:note "{text}"}}'}])
    story.evaluate(f'(return "{text}")')
    show(page, served, story.stop())
    for collection, count in {"capability_calls": 2, "turns": 2, "generated_sources": 1}.items():
        page.goto(f"{served[1].url}read?id=latest&collection={collection}")
        blocks = page.locator("pre", has_text=first).all()
        assert len(blocks) == count
        for block in blocks:
            edges = [block.evaluate(LEFT_OF, word) for word in (last, "Python", first)]
            assert edges == sorted(edges), collection


@pytest.mark.parametrize(("first", "last"), [("שלום", "עולם"), ("مرحبا", "شكرا")])
@pytest.mark.parametrize("words", [("Python", "Pascal"), ("Python", "Python!")])
def test_it_keeps_that_order_in_the_lines_of_a_diff(page, served, first, last, words):
    stories = []
    for number, word in enumerate(words, 1):
        text = f"{first} {word} {last}"
        story = served[0].story(number).begin()
        story.call("prose", {}, {"status": "ok", "value": {"note": text, "same": f"{first} Perl {last}"}})
        story.evaluate(f'(def a 1) ; {text}\n(return "{text}")')
        stories.append(story.stop())
    show(page, served, *stories, path=f"compare?id={stories[0].run_id}&id={stories[1].run_id}")
    lines = page.locator("pre.diff > span", has_text=first).all()
    assert len(lines) == 10
    for line in lines:
        edges = [line.evaluate(LEFT_OF, word) for word in (last, "P", first)]
        assert edges == sorted(edges), line.inner_text()


def test_a_failure_is_readable_and_leads_to_its_program_and_turn(page, start_viewer, ptc, tmp_path):
    ptc("init", "ferries", "--example", "timetable")
    ptc("run", "ferries")
    page.goto(start_viewer(tmp_path / "ferries", "--private").url + "run?id=latest")
    error, excerpt, caret = page.locator("[aria-label=Failure] .report").inner_text().split("\n")
    assert "type_error" in error and excerpt[caret.index("^") :].startswith("#(- ")
    assert [text.split()[-1] for text in texts(page, "[aria-label=Annotations] tr")] == ["turn=1", "turn=2"]
    assert "turn=2" in page.inner_text(".waterfall") and "turn=0" not in page.inner_text(".waterfall")
    click(page, "its turn")
    assert texts(page, "article h2") == ["Turn 2"]
    page.go_back()
    click(page, "the program")
    assert texts(page, "article .row .badge")[0] == "evaluation_error" and error in page.inner_text(".report")
    click(page, "Clear")
    assert texts(page, "article h3") == ["What the model was told", "Its error"]


def test_every_link_leads_to_something(page, served):
    store, viewer = served
    story = store.rich()
    other = store.story(2).begin()
    other.evaluate("(return 0)")  # which no turn wrote
    other.call("llm-request", {"messages": [ASKED]}, None)
    childless = store.story(3).begin().fail(message="no")
    show(page, served, story, other, childless)
    seen = set()
    waiting = {viewer.url}
    while waiting:
        seen.add(url := waiting.pop())
        assert page.goto(url).status == 200, url
        assert "matches" not in page.inner_text("main"), url
        links = page.locator("main a[href]").evaluate_all("all => all.map(each => each.href)")
        waiting |= {
            each for each in links if type(each) is str and not ("json" in each or "show=" in each)
        } - seen
    assert len(seen) > 25


def test_a_block_that_is_cut_links_to_all_of_it(page, served):
    long = "x" * 50_000 + "the end"
    story = served[0].story().begin()
    for number in range(25):
        story.call("fetch", {}, {"status": "ok", "value": long if number == 22 else 1})
    show(page, served, story.finish(long))
    for path in ("run?id=latest", "read?id=latest&collection=capability_calls&page=2"):
        page.goto(served[1].url + path)
        assert "the end" not in page.content()
        click(page, "the JSON has all")
        assert "the end" in page.content()


def test_without_the_grant_the_advice_is_to_give_it(page, start_viewer, ptc, tmp_path):
    ptc("init", "ferries", "--example", "timetable")
    ptc("run", "ferries")
    url = start_viewer(tmp_path / "ferries").url
    for path in (
        "read?id=latest&collection=turns",
        "read.json?id=latest&collection=turns",
        "search?q=ferries",
    ):
        assert page.goto(url + path).status == 404
        assert "start the viewer with --private" in page.get_by_role("alert").inner_text()
        assert "--inspect" not in page.content() and "parse-long" not in page.content()


def test_many_calls_sort_by_their_exact_durations(page, served):
    story = served[0].story().begin()
    durations = [10_000 + number * 7 % 600 for number in range(600)]
    for each in durations:
        story.call("slow", {}, OK, duration_ms=each)
    show(page, served, story.stop(), path="run?id=latest")
    click(page, "Slowest first")
    click(page, "Next")
    expected = [f"{each:,} ms" for each in sorted(durations, reverse=True)[250:500]]
    assert texts(page, ".waterfall td:nth-child(4)") == expected


def test_agents_that_ran_side_by_side_each_hold_their_own_calls(page, served):
    story = served[0].story(missions={"north": {}, "south": {}}).begin()
    places = ("north", "south")
    for place in places:
        story.ask([{"role": "user", "content": place}], f"({place})")
        story.event("workflow-annotation", annotation_type="agent-action", data={"invocation": place})
    for place in places:
        story.evaluate(f"({place})", mission=place)
    stops = story.of("evaluation-stopped")
    story.events = [event for event in story.events if event not in stops]
    for place in places:
        story.call(f"{place}.look", {}, OK, mission=place)
    story.events += stops
    for sequence, event in enumerate(story.events, 1):
        event["sequence"] = sequence
    show(page, served, story.stop(), path="run?id=latest")
    own = ["model", "note agent-action", "program in {}", "tool/{}.look"]
    north, south = ([step.format(place) for step in own] for place in places)
    assert texts(page, ".waterfall td:first-child") == [
        "workflow",
        "agent 1",
        *north,
        "agent 2",
        *south,
        "end",
    ]
    assert texts(page, ".waterfall .depth-3") == ["tool/north.look", "tool/south.look"]
    click(page, "agent 2")
    assert texts(page, ".asked pre") == ["south"]


def test_the_agents_of_a_real_pmap_are_told_apart(page, start_viewer, write_project, ptc):
    body = '(return (pmap #(agent.core/run-value % {"mission" %}) ["north" "south"]))'
    providers = {"workflow": [{"name": "big"}]}
    project = write_project(
        body, libraries=["agent.core"], missions={"north": {}, "south": {}}, providers=providers
    )
    programs = ('(def place "{}")', '(return "{}")')
    replies = [
        {"when": place, "program": each.format(place)} for place in ("north", "south") for each in programs
    ]
    files = {
        "host.json": {"install": {"big": {"source": "llm_script", "script": "replies.json"}}},
        "replies.json": {"replies": replies},
    }
    for name, document in files.items():
        (project / name).write_text(json.dumps(document))
    assert ptc("run", project, "--host-config", project / "host.json").json == ["north", "south"]
    page.goto(start_viewer(project, "--private").url + "run?id=latest")
    assert texts(page, ".waterfall .agent td:first-child") == ["agent 1", "agent 2"]
    steps = [step for step in texts(page, ".waterfall .depth-2") if not step.startswith("note")]
    north, south = (["model big", f"program in {place}"] * 2 for place in ("north", "south"))
    assert steps in (north + south, south + north)


def test_the_first_divergence_is_marked_and_a_long_prompt_shows_where_it_changed(page, served):
    store, _ = served
    stories = []
    for number, word in ((1, "always"), (2, "never")):
        story = store.story(number, second=number).begin()
        for turn in range(1, 11):
            prompt = f"{'Be brief. ' * 900}You {word if turn == 10 else 'may'} guess.{' Be kind.' * 900}"
            failed = number == 2 and turn == 10
            request = {"messages": [{"role": "user", "content": f"{turn}\n{prompt}"}]}
            story.call("llm-request", request, {"status": "error"} if failed else OK)
        stories.append(story.fail(message="no") if number == 2 else story.finish(0))
    show(page, served, *stories, path=f"compare?id={store.ref(2)}&id={store.ref(1)}")
    assert texts(page, "[aria-label=Totals] thead th")[1:] == [f"A {store.ref(1)}", f"B {store.ref(2)}"]
    first = page.get_by_role("region", name="First divergence")
    assert first.locator("mark").all_text_contents()[:2] == ["always", "never"]
    first.get_by_role("link", name="step 11, model").click()
    page.wait_for_url("**#step-11")
    assert texts(page, ":target td")[0] == "11 differs first divergence"


def test_a_waiting_run_shows_its_command_and_its_chain_is_one_piece_of_work(page, start_viewer, tmp_path):
    def refund(cents: int) -> str:
        return "paid"

    def stock() -> int:
        raise ConnectionError("the warehouse is down")

    root = tmp_path / "shop" / ".ptc"
    script = ["(tool/stock {})", "(tool/refund {:cents 2150})", "Done."]
    agent = Agent(script, tools=[stock, tool(refund, approval=True)], record=root)
    waiting = agent.run_sync("Refund it.", labels={"customer": "acme"})
    (call,) = waiting.pending
    page.goto(start_viewer(root).url)
    card = page.get_by_role("region", name="Waiting")
    assert f"{call.id}  tool/refund" in card.inner_text() and "2150" not in card.inner_text()
    page.goto(start_viewer(root, "--private").url + "run?id=latest")
    assert '"cents": 2150' in card.inner_text()
    assert texts(page, ".tiles .card:has-text('Errors') strong") == ["1"]

    done = eval(card.locator(".command").inner_text(), {"agent": agent})
    page.get_by_role("navigation", name="Chain").wait_for()
    assert card.count() == 0 and texts(page, ".chain .badge") == ["waited, then resumed", "ok"]
    click(page, "Runs")
    assert texts(page, ".runs code") == [done.id] and "2 runs" in page.inner_text(".runs")
    assert texts(page, ".tiles strong")[:2] == ["1", "0"]

    page.goto(page.url + "search?q=warehouse")  # which only the first run of the chain recorded
    click(page, "exception of stock")
    assert "the warehouse is down" in page.inner_text("article")
