"""Labels, rows, tallies and search, over runs whose tools and model kept their own count."""

import json
import random
import re
import shutil
from collections import Counter

import pytest
from busy_shop import CUSTOMERS, record_shop

from ptclisp.agents import Agent, ProgramTool, tool
from ptclisp.analysis import EvidenceError, open_store, open_traces, run_project
from ptclisp.analysis.reports.charts import bars, sparkline
from ptclisp.kernel import KernelError

RUNS = 200


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop") / ".ptc"
    return root, record_shop(root, RUNS)


@pytest.fixture(scope="module")
def evidence(shop):
    root, _ = shop
    with open_store(root).evidence() as opened:
        yield opened


@pytest.fixture
def happened(shop):
    _, counts = shop
    return counts


@pytest.fixture
def ask(shop, ptc):
    root, _ = shop

    def answer(form, *options, traces=root / "traces"):
        done = ptc("repl", "--traces", str(traces), *options, "--format", "json", "-e", form)
        assert done.status == 0, done.err
        return json.loads(done.out)

    return answer


def test_which_tool_fails_most(ask, happened):
    stock, order = ask('(explore/tally "calls" "name")')
    assert (stock["name"], stock["count"], stock["failed"]) == ("stock", 600, happened["stock", "error"])
    assert (order["name"], order["count"], order["first_failed"]) == ("order", 600, None)
    failures = ask('(explore/calls {} {:status "error"})')
    assert {(row["name"], row["error"]) for row in failures} == {("stock", "exception")}
    assert stock["first_failed"] == min(row["at"] for row in failures)[:19] + "Z"


def test_latency_by_tool_and_day_agrees_with_the_events(ask, shop, tmp_path):
    root, _ = shop
    chance = random.Random(2)
    durations = {}
    (tmp_path / "spread").mkdir()
    for path in sorted((root / "traces").iterdir()):
        day = f"2026-09-0{chance.randrange(5, 9)}"
        events = [json.loads(line) for line in path.read_text().splitlines()]
        for event in events:
            data = event["data"]
            event["timestamp"] = day + event["timestamp"][10:]
            if event["type"] == "capability-stopped" and data["name"] in ("order", "stock"):
                data["duration_ms"] = chance.randrange(1_000)
                durations.setdefault((data["name"], day), []).append(data["duration_ms"])
        (tmp_path / "spread" / path.name).write_text("".join(json.dumps(event) + "\r\n" for event in events))
    groups = ask("(explore/tally :calls [:name :day])", traces=tmp_path / "spread")
    assert [(group["name"], group["day"]) for group in groups] == sorted(durations)
    for group in groups:
        times = durations[group["name"], group["day"]]
        assert group["p95_ms"] == min(t for t in times if sum(u <= t for u in times) >= 0.95 * len(times))
    weeks = ask('(map :week (explore/tally "runs" "week"))', traces=tmp_path / "spread")
    assert weeks == ["2026-08-31", "2026-09-07"]


def test_which_errors_programs_make_most(ask, happened):
    counts = {row["error"]: row["failed"] for row in ask('(explore/tally "programs" "error")')}
    assert counts == {None: 0} | {kind: happened["mistake", kind] for kind in ("unbound_var", "type_error")}


def test_cost_by_model_and_cohort(ask, happened, ptc, shop):
    root, _ = shop
    expected = {cohort: happened["cost", cohort] for cohort in ("old", "new")}
    groups = ask('(explore/tally "turns" ["model" "cohort"])')
    assert {group["cohort"]: group["microusd"] for group in groups} == expected
    assert sum(ask("(map :microusd (explore/cost))")) == sum(expected.values())
    groups = json.loads(ptc("runs", str(root), "--cost", "--by", "cohort", "--json").out)["groups"]
    assert {group["cohort"]: group["microusd"] for group in groups} == expected


def test_cohorts_side_by_side(ask, happened):
    rows = ask('(explore/compare {:labels {:cohort "old"}} {:labels {:cohort "new"}})')
    measures = {row["measure"]: row for row in rows}
    assert measures["calls_per_run"] == {"measure": "calls_per_run", "a": 6, "b": 6, "change": 0}
    assert measures["microusd_per_run"]["b"] == happened["cost", "new"] / 100
    nobody = ask('(explore/compare {} {:labels {:cohort "none"}})')
    assert [row["b"] for row in nobody] == [0] + [None] * 11


def test_which_runs_mention_a_customer(ask, shop, evidence):
    root, _ = shop
    hits = ask(
        '(explore/search "CAFÉ ZOË")', "--inspection", str(root / "inspection"), "--private-unattended"
    )
    labelled = evidence.work(labels={"customer": "Café Zoë"})
    assert [hit["run_id"] for hit in hits] == [run.run_id for run in labelled]
    assert {(hit["place"], hit["name"], hit["path"], hit["excerpt"]) for hit in hits} == {
        ("result", "order", "result.value.buyer", "Café Zoë")
    }


def test_a_search_is_bounded_and_says_so(evidence, shop):
    root, _ = shop
    report = evidence.search("warehouse", limit=5, per_run=2)
    assert len(report.hits) == 5 and not report.is_complete and "stopped at 5 hits" in report.caveats[0]
    assert evidence.search("no such words").hits == []
    with pytest.raises(EvidenceError, match="1 to 4,096 bytes"):
        evidence.search("")
    with pytest.raises(EvidenceError, match="inspection="):
        open_traces(root / "traces").search("acme")


def test_any_part_of_a_result_is_found_as_it_stands():
    chance = random.Random(3)
    text = "".join(chance.choices('ab.*[("\\\n\t\x01é😀Ж ', k=300))
    agent = Agent(["(return (count (tool/read {})))"], tools={"read": lambda: text})
    evidence = agent.run_sync("Go.").evidence
    for _ in range(100):
        start = chance.randrange(290)
        part = text[start : start + chance.randrange(1, 10)]
        assert any(hit.place == "result" for hit in evidence.search(part.upper(), per_run=100).hits), part


def test_the_frame_has_the_rows_of_explore(ask, evidence, shop):
    root, _ = shop
    private = ("--inspection", str(root / "inspection"), "--private-unattended")
    rows = ask("(explore/programs)", *private)
    frame = evidence.frame("programs")
    assert set(frame.columns) == set(rows[0])
    assert list(frame["source"]) == [row["source"] for row in rows]
    assert set(frame[frame["error"] == "type_error"]["source"]) == {'(inc "one")'}
    assert evidence.frame("turns")["input"].sum() == 100 * 2 * RUNS
    assert "ms" in evidence.frame("calls", labels={"customer": "nobody"}).columns


def test_the_last_turns_error_is_data():
    evidence = Agent(["(+ 1 2)", "(inc nil)"], max_turns=2).run_sync("Go.").evidence
    turns = [(row.turn, row.outcome, row.program_error) for row in evidence.turns()]
    assert turns == [(1, "continued", None), (2, "evaluation_error", "type_error")]


def test_a_resumed_chain_counts_each_step_once(tmp_path):
    made = Counter()

    def look() -> str:
        made["look"] += 1
        return "needle"

    def pay(cents: int) -> int:
        made["pay"] += 1
        return cents

    script = ["(tool/look {})", "(nope)", "(return [(tool/pay {:cents 1}) (tool/pay {:cents 2})])"]
    agent = Agent(script, tools=[tool(look, effect="read"), tool(pay, approval=True)], record=tmp_path / "s")
    run = agent.run_sync("Go.", labels={"customer": "acme"})
    while run.status == "waiting":
        run = agent.resume_sync(run.id, approve=[run.pending[0].id])
    with open_store(tmp_path / "s").evidence() as evidence:
        assert len(evidence.summaries(labels={"customer": "acme"})) == 3
        assert Counter(row.name for row in evidence.calls()) == made == {"look": 1, "pay": 2}
        assert [row.outcome for row in evidence.programs()] == ["continued", "evaluation_error", "returned"]
        assert [(row.turn, row.programs) for row in evidence.turns()] == [(1, 1), (2, 1), (3, 1)]
        assert [hit.run_id for hit in evidence.search("needle").hits] == [run.id]


def test_labels_are_plain_for_the_operator_alone(shop, ptc, ask, happened):
    root, _ = shop
    traces = "".join(path.read_text() for path in (root / "traces").iterdir())
    assert not re.search("acme|customer|cohort", traces)
    assert {path.stat().st_mode & 0o777 for path in (root / "labels").iterdir()} == {0o600}
    groups = json.loads(ptc("runs", str(root), "--by", "customer", "--json").out)["groups"]
    assert {g["customer"]: g["count"] for g in groups} == {c: happened["customer", c] for c in CUSTOMERS}
    assert "█" in ptc("runs", str(root), "--by", "day").out
    listed = ptc("runs", str(root), "--label", "customer=Café Zoë", "--all").out
    assert listed.count("customer=Café Zoë") == happened["customer", "Café Zoë"] and "acme" not in listed
    assert ask('(:customer (explore/latest {:labels {:customer "acme"}}))') == "acme"
    assert (
        ask('(count (explore/runs {:view "full" :labels {:customer "acme"}}))')
        == happened["customer", "acme"]
    )
    # Without their texts, labels still select and group.
    public = open_traces(root / "traces")
    (group,) = public.tally("runs", "customer", labels={"customer": "acme"})
    assert group.size == happened["customer", "acme"] and group.key["customer"].startswith("#")


def test_a_project_keeps_its_name_and_labels_until_it_is_pruned(ptc, tmp_path):
    ptc("init", "hello")
    assert ptc("run", "hello", "--label", "customer=a=b", "--label", "status=gold").status == 0
    shown = ptc("show", "--project", "hello").out
    assert "Name: hello" in shown and "Labels: customer=a=b, status=gold" in shown
    assert "gold" in ptc("runs", "hello", "--by", "label.status", "--name", "hello").out
    assert (
        ptc("export", "hello", "--format", "otlp", "--output", "o.jsonl", "--label", "status=gold").status
        == 0
    )
    assert "gold" not in (tmp_path / "o.jsonl").read_text()
    (kept,) = (tmp_path / "hello/.ptc/labels").iterdir()
    kept.write_text(kept.read_text().replace("gold", "lead"))
    assert "lead" not in ptc("runs", "hello").out
    kept.write_text("[")
    assert ptc("runs", "hello").status == 0
    ptc("prune", "hello", "--keep", "0", "--yes")
    assert not kept.exists()


def test_the_first_version_of_a_labels_file_opens(request):
    samples = request.path.parent / "samples/labelled"
    evidence = open_traces(samples / "traces", labels=samples / "labels")
    (run,) = evidence.work()
    assert evidence.labels(run.run_id) == ("hello", None, None, {"customer": "Café Zoë"})


def test_labels_survive_the_index(shop, tmp_path, monkeypatch, happened):
    root, _ = shop
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    traces = shutil.copytree(root / "traces", tmp_path / "traces")
    for path in (root / "traces").iterdir():
        for copy in range(5):
            name = f"{path.stem}-{copy}"
            (traces / f"{name}.jsonl").write_text(path.read_text().replace(path.stem, name))
    for _ in range(3):
        calls = open_traces(traces).calls(labels={"customer": "acme"})
        assert len(calls) == 6 * 6 * happened["customer", "acme"]
    assert any((tmp_path / "cache").rglob("*"))


@pytest.mark.parametrize(
    "labels", [{"two words": "x"}, {"a": ""}, {"a": 1}, {"a": "x\n"}, {"a": "x" * 257}, ["a"]]
)
def test_a_bad_label_is_refused_before_the_run(labels, write_project):
    directory = write_project("1")
    with pytest.raises(KernelError, match="(?i)label"):
        run_project(directory, labels=labels)
    assert not list(directory.rglob("*.jsonl"))


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ('(explore/calls {:tags {:cohort "candidat"}})', "candidate"),
        ('(explore/runs {:tags {:customer "acme"}})', "There is no tag customer"),
        ('(explore/runs {:bundle "abc"})', "64 hexadecimal"),
        ('(explore/runs {:from "2026-02-01T00:00:00Z" :to "2026-01-01T00:00:00Z"})', "Swap them"),
        ('(explore/calls {} {:status "failed"})', "ok, error, open"),
        ('(explore/programs {} {:outcome "error"})', "evaluation_error"),
        ('(explore/calls {} {:day "2026-9-7"})', "a date, such as"),
        ('(explore/calls {} {:day "2026-02-30"})', "a date, such as"),
        ('(explore/calls {} {:week "2026-09-08"})', "a Monday"),
        ('(explore/calls {} {:hour "2026-09-07T14:30"})', "an hour in UTC"),
        ('(explore/turns {} {:turn "1"})', "turn is a number"),
        ("(explore/calls {} {:customer 5})", "customer is text"),
        ('(explore/tally "calls" "custmer")', "Did you mean customer"),
        (
            '(explore/calls {"labels" {"custmer" "acme"}})',
            "Did you mean customer? There are: cohort, customer",
        ),
        ('(explore/tally "call" "name")', "Did you mean calls"),
        ('(explore/bars (explore/tally "runs" "day") "day" "cnt")', "No row has the column"),
        ("(explore/sparkline [1 -2])", "from 0 up"),
    ],
)
def test_what_cannot_exist_is_refused(form, words, shop, ptc):
    root, _ = shop
    done = ptc("repl", "--traces", str(root / "traces"), "-e", form)
    assert done.status != 0 and words in done.err


def test_charts_start_at_zero_and_show_any_value_above_it():
    assert sparkline([0, 1, None, 500, 1000]) == "▁▂ ▅█"
    assert sparkline([0, 0]) == "▁▁" and sparkline([]) == ""
    assert bars([1000, 500, 1, 0, None]) == ["█" * 20, "█" * 10, "▏", "", ""]


def test_a_tallys_csv_begins_with_what_it_is_grouped_by(shop, ptc):
    root, _ = shop
    form = '(explore/tally "turns" ["model" "cohort"])'
    done = ptc("repl", "--traces", str(root / "traces"), "-e", form, "--format", "csv")
    assert done.out.startswith("model,cohort,count,failed,cost,")


def test_rows_are_the_same_however_a_trace_is_spelt(shop, tmp_path):
    root, _ = shop
    for folder in ("ours", "theirs"):
        (tmp_path / folder).mkdir()
    for path in sorted((root / "traces").iterdir())[:10]:
        shutil.copy(path, tmp_path / "ours")
        lines = [f" {json.dumps(json.loads(line))}\r\n\r\n" for line in path.read_text().splitlines()]
        (tmp_path / "theirs" / path.name).write_bytes(("\ufeff\r\n" + "".join(lines)).encode())
    ours = open_traces(tmp_path / "ours")
    theirs = open_traces(tmp_path / "theirs")
    assert len(ours.calls()) == 60
    assert theirs.calls() == ours.calls()
    assert theirs.programs() == ours.programs()
    assert theirs.turns() == ours.turns()


def test_a_period_that_exists_selects_its_rows(evidence):
    for period in ("hour", "day", "week"):
        group = evidence.tally("calls", by=period)[0]
        assert len(evidence.calls(where=group.key)) == group.size


def test_a_program_tools_runs_take_labels_and_keep_them_when_resumed(tmp_path):
    def refund() -> str:
        return "sent"

    programs = ProgramTool([tool(refund, approval=True)], record=tmp_path)
    programs.run_sync("(+ 1 2)", labels={"customer": "globex"})
    waiting = programs.execute_sync("(tool/refund {})", labels={"customer": "acme"})
    done = programs.resume_sync(waiting.run_id, approve=[waiting.pending[0].id])
    with open_store(tmp_path).evidence() as evidence:
        assert evidence.labels(done.run_id).labels == {"customer": "acme"}
        assert [row.name for row in evidence.calls(labels={"customer": "acme"})] == ["refund"]
        groups = evidence.tally("programs", by="customer")
        assert {group.key["customer"]: group.size for group in groups} == {"acme": 1, "globex": 1}
    assert not any(b"acme" in path.read_bytes() for path in (tmp_path / "traces").iterdir())
    with pytest.raises(KernelError, match="label"):
        programs.run_sync("1", labels={"two words": "x"})
