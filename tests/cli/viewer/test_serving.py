"""What the server answers, whoever asks and whatever the evidence holds."""

import json
import random
import re
from html import unescape

import pytest

OK = {"status": "ok", "value": 1}
UNCHECKED_KEYS = """
    alias reason kind usage input output total_cost microunits name tags labels data status duration_ms
    component_overrides connector_snapshots session_profile remaining_ms capability_refusals message role
    content tool_calls args program tokens counts provider acquisition declaration target items values
    capability_id environment annotation_type limit outcome model
"""


def notice(served, story, other=None):
    store, viewer = served
    assert viewer.reload().status == 303
    page = viewer.ask(f"compare?id={story.run_id}&id={other.run_id}" if other else f"run?id={story.run_id}")
    (found,) = re.findall('<p id="provenance".*?</p>', page.body, re.S)
    return page._replace(body=found).text


def test_a_foreign_host_name_is_refused(served):
    _, viewer = served
    assert viewer.ask(Host="viewer.example").status == 400
    assert viewer.ask(Host="127.0.0.1.example").status == 400
    assert viewer.ask(Host="localhost:9000").status == 200


def test_every_path_needs_the_token(served):
    store, viewer = served
    store.save(store.rich())
    viewer.reload()
    for path in (
        "/",
        "//",
        "/style.css",
        "/live.js",
        "/version",
        "/run.json?id=latest",
        "/%C3%A9/",
        "/%ff/",
        "/x/run?id=latest",
    ):
        assert viewer.ask(path).status == 403, path
    assert viewer.ask("/reload", "POST", Origin=viewer.origin).status == 403
    assert viewer.ask(viewer.address.path[:-1]).headers["location"] == viewer.address.path
    headers = viewer.ask("run?id=latest").headers
    assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "same-origin")
    assert headers["content-security-policy"].startswith("default-src 'none'")


def test_only_its_own_pages_can_reload(served):
    _, viewer = served
    assert viewer.ask("reload", "POST").status == 403
    assert viewer.ask("reload", "POST", Origin="http://localhost:1").status == 403
    assert viewer.ask("reload").status == 404


def test_the_browser_cannot_name_a_file(served, tmp_path):
    store, viewer = served
    (store.root / "outside.jsonl").write_bytes(store.story("outside").stop().trace())
    viewer.reload()
    for path in ("run?id=../outside", "../outside.jsonl", "static/../app.py", "templates/base.html"):
        assert viewer.ask(path).status == 404, path
    assert viewer.ask("?traces=..").status == 400


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("?statsu=ok", 400, "Did you mean status?"),
        ("?tags=mode", 400, "KEY=VALUE"),
        ("?tags=mode=a+mode=b", 400, "each key once"),
        ("?page=0", 400, "from 1 to 1"),
        ("?status=none", 400, "ok, error, waiting, open"),
        ("?status=ok", 200, "No run matches"),
        ("?labels=a='b", 400, "KEY=VALUE"),
        ("experiment?name=../traces/torn", 404, "ptc eval"),
        ("run", 404, "ptc runs"),
        ("run?id=cmd-9", 404, "cmd-9"),
        ("run?id=torn", 409, "isolated by damaged trace evidence"),
        ("run?id=latest&page=two", 400, "from 1 to 1"),
        ("run?id=latest&show=some", 400, "work, all, failed"),
        ("read?id=latest", 400, "must be one of"),
        ("read?id=latest&collection=model_exchanges&input_sequence=x", 400, "positive integer"),
        ("compare?id=latest", 400, "exactly two"),
    ],
)
def test_a_bad_address_says_what_is_wrong(served, path, status, words):
    store, viewer = served
    store.save(store.rich())
    (store.traces / "torn.jsonl").write_text("{")
    viewer.reload()
    reply = viewer.ask(path)
    assert (reply.status, words in reply.text) == (status, True), reply.text


def test_a_relative_time_can_be_paged(served):
    store, viewer = served
    store.save(*(store.story(number).stop() for number in range(1, 52)))
    viewer.reload()
    older = re.search('rel="next" href="./([^"]+)', viewer.ask("?from=5000w").body)[1]
    assert viewer.ask(unescape(older)).body.count('type="checkbox"') == 1


def test_json_is_the_read_models_own_answer(served):
    store, viewer = served
    story = store.story().begin()
    story.call("big", {}, {"status": "ok", "value": "x" * 100_000 + "the end"})
    store.save(story.stop())
    viewer.reload()
    query = f"?id={story.run_id}&collection=capability_calls"
    page = viewer.ask("read" + query)
    assert "Cut at 40,000 characters" in page.text and "the end" not in page.text
    with store.private() as evidence:
        assert json.loads(viewer.ask("run.json?id=latest").body) == evidence.open(story.run_id)
        expected = evidence.read(story.run_id, collection="capability_calls")
        assert json.loads(viewer.ask("read.json" + query).body) == expected


def test_a_long_payload_is_whole_where_its_colours_end(served):
    store, viewer = served
    story, rows = store.story().begin(), [{"n": n, "tag": "<b>&"} for n in range(500)]
    story.call("rows", {"rows": rows}, OK)
    store.save(story.stop())
    viewer.reload()
    page = viewer.ask("read?id=latest&collection=capability_calls")
    block = re.search("<pre.*?</pre>", page.body, re.S)[0]
    assert json.loads(page._replace(body=block).text) == {"rows": rows}


def test_invisible_characters_are_spelled_out(served):
    store, viewer = served
    story = store.story().begin()
    story.ask([{"role": "user", "content": "café\r\n\u202eexe.txt\0"}])
    store.save(story.stop("error", reason="\x1b[2J"))
    viewer.reload()
    body = viewer.ask("read?id=latest&collection=turns").body
    assert "café\n\\u202Eexe.txt\\u0000" in body and "\\u001B[2J" in body


def test_routes_need_no_record_but_every_other_call_does(served):
    store, _ = served
    story = store.story().begin()
    story.ask([])
    for name in ("kernel-eval", "kernel-agent-protocol-error"):
        story.call(name, {}, OK)
    del story.records[2:]
    story.call("lookup", {}, OK)
    store.save(story.stop())
    assert notice(served, story).startswith("Complete private overlay. 1 of 1 model calls and 1 of 1 tool")
    for _ in ("its output", "its input"):
        story.records.pop()
        store.save(story)
        assert notice(served, story).startswith("Incomplete private overlay. 1 of 1 model calls and 0 of 1")


def test_an_open_or_lossy_run_is_never_complete(served):
    store, _ = served
    running, lossy, sound = (store.story(number).begin() for number in (1, 2, 3))
    running.call("lookup", {}, None)
    lossy.event("workflow-annotation")
    store.save(running, lossy.stop().drop(*lossy.of("workflow-annotation")), sound.stop())
    assert re.match("Incomplete .* 1 of 1 tool .* no terminal event", notice(served, running))
    assert re.match("Incomplete .* dropped events", notice(served, lossy))
    assert re.match("Incomplete .* A: .* dropped events. B: ", notice(served, sound, lossy))


def test_a_run_past_the_page_budget_is_never_complete(served):
    store, viewer = served
    story = store.story()
    for _ in range(99_999):
        story.event("tick")
    store.save(story.stop())
    assert re.match("Incomplete .* more events than the viewer reads", notice(served, story))
    assert "Page 400 of 400" in viewer.ask(f"run?id={story.run_id}&page=400").text


def test_missing_and_refused_artifacts_leave_the_trace_readable(served):
    store, viewer = served
    story = store.rich()
    store.trace_path(story).write_bytes(story.trace())
    assert re.match("Canonical trace only.* No inspection artifact was recorded", notice(served, story))
    store.artifact_path(story).write_bytes(story.artifact().replace(b"be brief", b"be wordy"))
    assert re.match(f"Private evidence failed to load.* {story.run_id}.ptcins", notice(served, story))
    assert viewer.ask("read?id=latest&collection=turns").status == 404
    assert f"left out: {story.run_id}.ptcins" in viewer.ask().text
    store.save(other := store.rich(2))
    assert notice(served, other).startswith("Complete private overlay")


def test_unsealed_records_are_shown_and_marked(served):
    store, viewer = served
    story = store.rich()
    store.trace_path(story).write_bytes(story.trace())
    store.artifact_path(story).with_suffix(".unsealed").write_bytes(story.artifact()[:-200])
    assert re.match("Incomplete private overlay.* unsealed", notice(served, story))
    assert "be brief" in viewer.ask("read?id=latest&collection=turns").text
    assert "unsealed" in viewer.ask().text


def test_an_artifact_changed_after_admission_is_not_shown(served):
    store, viewer = served
    story = store.rich()
    store.save(story)
    viewer.reload()
    with store.artifact_path(story).open("r+b") as file:
        file.write(story.artifact().replace(b"be brief", b"be wordy"))
    reply = viewer.ask("read?id=latest&collection=turns")
    # It is refused as it is read, or left out by a reading that came in between.
    assert "wordy" not in reply.body and re.search("changed while it was in use|is left out", reply.text)


def test_no_admitted_shape_breaks_a_page(served):
    """Readers check few of an event's keys and few of a payload's, so the rest may hold anything."""
    store, viewer = served
    chance = random.Random(8)
    keys = UNCHECKED_KEYS.split()

    def anything(depth=0):
        if depth < 3 and (pick := chance.random()) < 0.5:
            inner = {key: anything(depth + 1) for key in chance.sample(keys, 6)}
            return inner if pick < 0.35 else list(inner.values())
        return chance.choice([None, True, False, 0, -7, 10**400, 1.5, 1e300, "", "é", "error", [], {}])

    def sprinkle(data):
        data |= {key: anything() for key in chance.sample(keys, 20) if key not in data}

    stories = []
    for number in range(1, 41):
        story = store.story(number, second=number).begin()
        for _ in range(2):
            reply = {"status": chance.choice(["ok", "error"]), "value": {}}
            request = {"messages": [anything(1) for _ in range(4)], "system": anything()}
            sprinkle(reply["value"])
            story.call("llm-request", request, reply)
        for kind in ("workflow-annotation", "limit-exceeded", "events-dropped", "capability-stopped", "new"):
            story.event(kind)
        story.fail(message=anything())
        for event in story.events:
            sprinkle(event["data"])
        sprinkle(story.events[-1]["data"]["usage"])
        stories.append(story)
    store.save(*stories)
    viewer.reload()
    listing = viewer.ask()
    assert (listing.status, "damaged" in listing.text, "failed to load" in listing.text) == (
        200,
        False,
        False,
    )
    shown = "activity", "turns", "model_exchanges"
    for story, other in zip(stories, stories[1:]):
        paths = [f"read?collection={name}&" for name in shown] + ["run?", f"compare?id={other.run_id}&"]
        for path in paths:
            assert viewer.ask(f"{path}id={story.run_id}").status == 200, (path, story.run_id)


def test_a_reload_that_fails_leaves_the_earlier_evidence_whole(served):
    store, viewer = served
    store.save(store.rich())
    viewer.reload()
    moved = store.traces.rename(store.root / "moved")
    status = viewer.reload().status
    page = viewer.ask("read?id=latest&collection=turns").text
    moved.rename(store.traces)
    assert (status, "Complete private overlay" in page, "be brief" in page) == (409, True, True)


@pytest.mark.parametrize(
    ("query", "found"), [("status=open", "going"), ("run_id=do", "done"), ("run_id=latest", "going")]
)
def test_filters_select_what_those_of_the_commands_do(served, query, found):
    store, viewer = served
    store.save(store.story("done").stop(), store.story("going", second=1))
    viewer.reload()
    page = viewer.ask("?" + query).body
    assert re.findall('name="id" value="([^"]+)', page) == [found]
    assert ("<option selected>open" in page) == (query == "status=open")


def test_a_notice_claims_no_more_than_the_trace_shows(served):
    store, _ = served
    running, lossy = store.story(1).begin(), store.story(2).begin()
    store.trace_path(running).write_bytes(running.trace())
    assert "No inspection artifact was recorded" in notice(served, running)
    lossy.call("lookup", {}, OK)
    lossy.records.clear()
    store.save(lossy.stop().drop(*lossy.of("capability-started"), *lossy.of("capability-stopped")))
    assert "No model or tool call was seen. The trace dropped events." in notice(served, lossy)


def test_an_error_says_where_it_happened(served):
    store, viewer = served
    store.save(store.story().begin().fail(message="no", line=2, function="main/run"))
    viewer.reload()
    assert "line 2 in main/run" in viewer.ask("run?id=failed").text
