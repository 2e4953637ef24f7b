"""The commands, the viewer and `explore` say the same of the same runs."""

import json
import re
from html import unescape

import pytest

AGENT = '(return (agent.core/run-value "Count" {"max_turns" 2}))'
ASK = '(tool/llm-request {:messages [{:role "user" :content (str "question " %)}]})'


def reply(microusd=None, program=None):
    tokens = {"input": 10, "output": 2}
    if microusd is not None:
        tokens["total_cost"] = {"currency": "USD", "microunits": microusd}
    said = {"content": "hello"} if program is None else {"program": program}
    return said | {"tokens": tokens}


def asks(count):
    return f"(count (mapv #{ASK} (range {count})))"


# Each kind of run: its workflow, its model's replies, its limits, and its failure and cost.
KINDS = {
    "no model": ("1", [], {}, None, "$0"),
    "priced": (asks(2), [reply(1_500), reply(250)], {}, None, "$0.001750"),
    "one call unpriced": (asks(2), [reply(1_190_000), reply()], {}, None, "≥ $1.190000"),
    "all unpriced": (asks(1), [reply()], {}, None, "unknown"),
    "dropped events": (asks(9), [reply(100)] * 9, {"normal_event_count": 10}, None, "$0.000900"),
    "dropped and unpriced": (
        asks(9),
        [reply(100)] * 8 + [reply()],
        {"normal_event_count": 10},
        None,
        "≥ $0.000300",
    ),
    "type error": ("(inc nil)", [], {}, "type_error", "$0"),
    "given up": ('(fail {"kind" "invalid-input"})', [], {}, "explicit_failure", "$0"),
    "large result": ("(range 2000)", [], {"terminal_result_bytes": 100}, "result_limit_exceeded", "$0"),
    "turn limit": (AGENT, [reply(40, "1"), reply(2, "2")], {}, "turn_limit_exceeded", "$0.000042"),
    "no reply left": (AGENT, [reply(40, "1")], {}, "replay_fixture_missing", "$0.000040"),
    "failed call": (
        asks(2),
        [reply(1_190_000), {"error": "timeout"}],
        {},
        None,
        "≥ $1.190000",
    ),
    "refused key": (AGENT, [{"error": "authentication_failed"}], {}, "llm_authentication_failed", "$0"),
    "budget": (AGENT, [reply(40, "1")], {"llm_total_tokens": 5}, "runtime_limit_exceeded", "$0"),
    "quota": (
        AGENT,
        [reply(40, "1"), reply(2, "2")],
        {"workflow_capability_calls_per_name": 1},
        "capability_quota_exceeded",
        "$0.000040",
    ),
}


@pytest.fixture
def record(write_project, ptc, served):
    """Run one kind with `ptc run`, into the viewer's directory. Gives what it wrote to stderr."""
    store, _ = served

    def run(kind):
        body, replies, limits, _, _ = KINDS[kind]
        project = write_project(
            body,
            libraries=["agent.core"],
            missions={"default": {}},
            limits=limits,
            providers={"workflow": [{"name": "big"}]},
        )
        model = {"source": "llm_script", "installation_revision": "v1", "script": "replies.json"}
        settings = json.loads((project / "ptc-project.json").read_text())
        files = {
            "ptc-project.json": settings | {"host": {"path": "host.json"}, "artifacts": {"root": ".ptc"}},
            "host.json": {"install": {"big": model}},
            "replies.json": {"replies": replies or [reply()]},
        }
        for name, document in files.items():
            (project / name).write_text(json.dumps(document))
        return ptc("run", project, "--trace-dir", store.traces).err

    return run


def explored(ptc, store, form):
    done = ptc("repl", "--traces", store.traces, "-e", f"(json/generate-string {form})")
    assert done.status == 0, done.err
    return json.loads(json.loads(done.out))


def cells(page, table):
    """The text of each cell in each row of the viewer's table of this class, less its heading."""
    body = re.search(rf'(?s)<table class="{table} stacked">.*?</thead>(.*?)</table>', page)[1]
    rows = [re.split("<td[^>]*>", row)[1:] for row in body.split("<tr>")[1:]]
    return [[" ".join(unescape(re.sub("<[^>]*>", "", cell)).split()) for cell in row] for row in rows]


def model_costs(ptc, store, viewer):
    """Each view's cost of each model, and the total of those that give one."""
    lines = ptc("runs", "--cost", "--traces", store.traces).out.splitlines()
    *models, total = [row for line in lines[2:] if len(row := re.split(" {2,}", line.strip())) == 6]
    *shown, shown_total = cells(viewer.ask().body, "usage")
    assert shown == models and shown_total[1:] == total[1:]
    rows = explored(ptc, store, "(map (juxt :model :cost) (explore/cost))")
    assert rows == [[row[0], row[-1]] for row in models]
    return dict(rows), total[-1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_run_has_one_cost_and_its_failure_one_name(kind, record, ptc, served, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    store, viewer = served
    *_, failure, cost = KINDS[kind]
    said = record(kind)
    viewer.reload()
    status = f"error: {failure}" if failure else "ok"

    if failure:
        code = re.search(r"error: \w+/(\w+): ", said)[1]
        assert code == failure or (code == "workflow_failed" and f"{failure}: " in said)

    listed = re.split(" {2,}", ptc("runs", "--traces", store.traces).out.splitlines()[2])
    assert (listed[2], listed[-1]) == (status, cost)
    [item] = ptc("runs", "--json", "--traces", store.traces).json["runs"]
    assert item["failure"] == failure

    shown = ptc("show", "--traces", store.traces).out
    assert shown.splitlines()[0].endswith(status)
    assert (f"Why it failed: {failure}" in shown) == bool(failure)
    assert (f"cost {cost}\n" in shown) == (cost != "$0" or kind == "refused key")

    form = (
        "[((juxt :cause :cost) (explore/latest)) (:reason (last (explore/timeline))) (explore/why :latest)]"
    )
    row, ending, why = explored(ptc, store, form)
    assert row == [failure, cost] and ending == failure
    assert why.get("cause", "").split()[:1] == ([failure] if failure else [])

    page = viewer.ask("run?id=latest")
    assert f"Spend{cost}" in page.text
    assert re.findall('class="soft failure">([^<]*)', page.body) == ([failure] if failure else [])
    assert f"Cost{cost}" in viewer.ask().text

    if cost != "$0":
        models, total = model_costs(ptc, store, viewer)
        assert total == cost
        if len(models) == 1:
            assert list(models.values()) == [cost]


def test_sums_over_runs_agree_and_mark_what_is_missing(record, ptc, served, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    store, viewer = served
    record("priced")
    record("dropped events")
    viewer.reload()
    models, total = model_costs(ptc, store, viewer)
    assert (list(models.values()), total) == (["≥ $0.002050", "$0.000600"], "$0.002650")
    record("one call unpriced")
    viewer.reload()
    _, total = model_costs(ptc, store, viewer)
    assert total == "≥ $1.192650"


def test_a_prefix_that_a_damaged_run_shares_is_ambiguous_everywhere(ptc, served):
    store, viewer = served
    sound = store.story("run-sound").stop()
    store.save(sound)
    (store.traces / "run-spoilt.jsonl").write_text("not json\n")
    viewer.reload()
    answers = [
        ptc("show", "run-s", "--traces", store.traces).err,
        ptc("repl", "--traces", store.traces, "-e", '(explore/why "run-s")').err,
        viewer.ask("run?id=run-s").text,
    ]
    assert all("2 runs begin with run-s: run-sound, run-spoilt." in answer for answer in answers)
    assert explored(ptc, store, '(explore/run-id "run-so")') == "run-sound"
