import json

import pytest

from ptclisp.analysis.profiles import PUBLIC
from ptclisp.analysis.session import ProfileSession
from ptclisp.telemetry.profile import PROFILE


@pytest.fixture
def repl(ptc, bare_place, tmp_path):
    def run(source, registry="telemetry"):
        flags = [
            "--resource",
            f"registry={bare_place.path / registry}",
            "--session-trace-dir",
            tmp_path / "home",
        ]
        return ptc("repl", "--profile", "telemetry-analysis-v1", *flags, "--format", "jsonl", "-e", source)

    return run


@pytest.fixture
def ask(repl):
    def answer(source, **options):
        records = map(json.loads, repl(source, **options).out.splitlines())
        return next(record for record in records if record["type"] == "evaluation")["result"]["value"]

    return answer


def test_the_preludes_are_those_of_trace_analysis(ptc):
    ours = ptc("repl", "--describe-profile", "telemetry-analysis-v1", "--format", "jsonl").json
    theirs = PUBLIC.describe()
    assert all(ours[key] == theirs[key] for key in ("components", "namespaces", "explicit_capabilities"))
    assert list(ours["resources"]) == ["registry"]


def test_open_and_read_give_the_whole_record(ask, sample):
    opened = ask(f'(analysis/open "{sample}")', registry="telemetry/runs")
    assert (opened["run"]["estimated_usd"], opened["run"]["artifact_count"]) == (0.25, 2)
    counts = {each["name"]: each["item_count"] for each in opened["collections"]}
    assert counts == {"activity": 4, "notes": 2, "commits": 1, "artifacts": 2, "kernel_runs": 1}
    for name, count in counts.items():
        assert len(ask(f'(analysis/read "{sample}" {{"collection" "{name}"}})')["items"]) == count
    (artifact,) = ask(f'(analysis/read "{sample}" {{:collection "artifacts" :path "rain.txt"}})')["items"]
    (finish,) = ask(f'(analysis/read "{sample}" {{:collection "activity" :kind "run_finished"}})')["items"]
    assert (artifact["bytes"], finish["sequence"], finish["artifact_count"]) == (5, 4, 2)


@pytest.mark.parametrize(
    "filters",
    [
        '{:status "completed"}',
        '{:model "example-large" :branch "main"}',
        '{:commit "2222222"}',
        '{:artifact "rain.txt"}',
        '{:kernel_run_id "cmd-0123456789abcdefghjkmnpqrs"}',
        '{:from "2026-09-01T08:00:00Z" :to "2026-09-01T08:00:00Z"}',
    ],
)
def test_filters_select_alike_in_runs_and_counters(ask, bare_place, sample, filters):
    for at in ("2026-09-01T09:59:59+02:00", "2026-09-01T08:00:00.5Z", "unknown"):
        bare_place.plant(at=at, branch="main")
    assert [item["run_id"] for item in ask(f"(analysis/runs {filters})")["items"]] == [sample]
    assert ask(f"(analysis/counters {filters})")["runs"] == 1


def test_a_sum_says_how_many_runs_it_covers(ask, bare_place, sample):
    bare_place.plant({"tokens": {"input": 5}}, capture="reconstructed")
    bare_place.plant()
    counters = ask("(analysis/counters {})")
    assert counters["input_tokens"] == {"total": 125, "known_runs": 2, "unknown_runs": 1}
    assert counters["output_tokens"] == {"total": 0, "known_runs": 1, "unknown_runs": 2}
    assert counters["provider_usd"] == {"total": None, "known_runs": 0, "unknown_runs": 3}
    assert counters["runs_by_capture"] == {"contemporaneous": 2, "reconstructed": 1}


def test_pages_cover_every_run_once_newest_first(ask, bare_place):
    ids = [bare_place.plant(at=f"2026-09-01T08:00:{second:02}Z") for second in range(25)]
    walk = """(loop [cursor nil ids []]
                (let [page (analysis/runs {"limit" 7 "cursor" cursor})
                      ids (into ids (map :run_id (:items page)))]
                  (if (:next_cursor page) (recur (:next_cursor page) ids) ids)))"""
    assert ask(walk) == ids[::-1]
    cursor = ask('(analysis/runs {"limit" 7})')["next_cursor"]
    assert "another query" in ask(f'(analysis/runs {{"limit" 8 "cursor" "{cursor}"}})')["message"]
    bare_place.plant()
    assert "another capture" in ask(f'(analysis/runs {{"limit" 7 "cursor" "{cursor}"}})')["details"]


def test_a_page_is_cut_to_the_result_ceiling(ask, bare_place):
    for _ in range(4):
        bare_place.plant(task="x" * 400_000)
    assert ask("(let [page (analysis/runs {})] [(count (:items page)) (:omitted_count page)])") == [2, 2]


def test_damage_is_counted_and_prompt_text_is_out_of_reach(ask, bare_place):
    run_id, broken = bare_place.registry.start(prompt="SECRET"), bare_place.plant({"kind": "run_started"})
    assert ask("(analysis/runs {})")["damaged_files"] == 1
    assert "2 run_started events" in ask(f'(analysis/open "{broken}")')["message"]
    assert ask('(analysis/open "../prompts")')["reason"] == "not_found"
    everything = f"""(let [opened (analysis/open "{run_id}")]
      [opened (map #(analysis/read "{run_id}" {{:collection (:name %)}}) (:collections opened))])"""
    assert "SECRET" not in (text := json.dumps(ask(everything))) and "local-private" in text


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ('(analysis/runs {:stauts "failed"})', "status"),
        ('(analysis/runs {:status "ok"})', "completed"),
        ('(analysis/read "ID" {:collection "turns"})', "kernel_runs"),
        ('(analysis/read "ID" {:collection "notes" :path "a"})', "unknown key 'path'"),
    ],
)
def test_a_bad_query_names_the_way_on(ask, sample, query, says):
    assert says in ask(query.replace("ID", sample))["message"]


def test_a_directory_with_no_runs_is_refused(repl, bare_place):
    bare_place.write("other/a.jsonl", '{"type": "run-started"}')
    done = repl("1", registry="other")
    assert done.status != 0 and "holds no run" in done.out + done.err


def test_a_capture_stands_still_until_it_is_refreshed(bare_place, tmp_path):
    registry = bare_place.registry
    run_id = registry.start()
    notes = f'(count (:items (analysis/read "{run_id}" {{:collection "notes"}})))'
    with ProfileSession(PROFILE, {"registry": registry.root}, trace_directory=tmp_path / "home") as session:
        registry.note(run_id, "later")
        assert session.evaluate(notes).value == 0
        session.refresh()
        assert session.evaluate(notes).value == 1
