"""The capabilities and their preludes, as a mission's program meets them."""

import pytest

from ptclisp import LispError
from ptclisp.analysis import PROFILE, analysis_capabilities, catalog_capability, open_catalog, open_traces
from ptclisp.convert import to_python
from ptclisp.kernel import Application, Kernel, KernelError, MemorySink, Mission


def session(library, capabilities, events=None):
    application = Application(missions={"default": Mission([library])})
    return Kernel(application, mission_capabilities={"default": capabilities}).session(
        "default", events=events
    )


def answer(session, source):
    """The value of a form, or the value that it failed with."""
    evaluation = session.evaluate(source)
    if evaluation.ok:
        return to_python(evaluation.value)
    assert isinstance(evaluation.error, LispError) and evaluation.outcome == "failed", evaluation.error
    return {"failed": evaluation.error.value}


def test_the_prelude_gives_the_read_model_s_own_answers(store):
    run_id, evidence = store.ref(1), store.save(store.rich(1), store.rich(2)).private()
    expected = {
        "(analysis/runs)": evidence.runs(),
        '(analysis/runs {:status "error" :view :full :limit 1})': evidence.runs(
            status="error", view="full", limit=1
        ),
        f'(analysis/open "{run_id}")': evidence.open(run_id),
        f'(analysis/read "{run_id}" {{"collection" "turns"}})': evidence.read(run_id, collection="turns"),
        '(analysis/counters {:mission-name "default"})': evidence.counters(mission_name="default"),
        """(get (cap/fold-pages #(analysis/runs {"limit" 1 "cursor" %}) (fn [n _] (inc n)) 0 {"max_pages" 9})
                "value")""": 2,
    }
    trace = MemorySink()
    with session("analysis", analysis_capabilities(evidence), trace) as lisp:
        assert {source: answer(lisp, source) for source in expected} == expected
    written = b"".join(trace.lines)
    assert b'"analysis-read"' in written and b"be brief" not in written and run_id.encode() not in written
    assert open_traces(trace).counters()["mission_capability_calls"] == 7


def test_the_prelude_holds_no_authority():
    with pytest.raises(KernelError, match="analysis-"):
        session("analysis", [])


@pytest.mark.parametrize(
    ("source", "reason", "details"),
    [
        ('(analysis/open "absent")', "not_found", "analysis run not found"),
        ('(analysis/open "cut")', "unavailable", "analysis run is isolated by damaged trace evidence"),
        (
            '(analysis/read "run" {"collection" "turns"})',
            "invalid_request",
            "private evidence unavailable in this analysis recipe",
        ),
        (
            '(analysis/read "run" {"collection" "activity" "name" "x"})',
            "invalid_request",
            "invalid analysis query",
        ),
        ('(analysis/runs {"from" "yesterday"})', "invalid_request", "invalid analysis query"),
        (
            '(analysis/counters {"tags" {"mode" "%s"}})' % ("é" * 129),
            "invalid_request",
            "invalid analysis query",
        ),
        (
            '(analysis/runs {"limit" 1 "cursor" "OLD"})',
            "invalid_request",
            "analysis cursor belongs to another capture",
        ),
        ('(analysis/open "run")', "invalid_request", "analysis result limit exceeded"),
    ],
)
def test_a_refusal_fails_the_form_with_its_envelope(store, source, reason, details):
    old = store.save(store.story("run"), store.story("other")).public().runs(limit=1)["next_cursor"]
    (store.traces / "cut.jsonl").write_bytes(b"{")
    evidence = store.public(ceilings=PROFILE._replace(result_bytes=3_000))
    with session("analysis", analysis_capabilities(evidence)) as lisp:
        envelope = answer(lisp, source.replace("OLD", old))["failed"]
    assert str(store.root) not in envelope.pop("message")
    assert envelope == {
        **{"status": "error", "kind": "provider_error", "retryable?": False},
        **{"reason": reason, "details": details},
    }


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('(analysis/runs {"limt" 5})', '"limt". Did you mean limit?'),
        ('(analysis/runs {"limit" 101})', "at most 100"),
        ('(analysis/read "run" {"collection" "turn"})', "Did you mean turns?"),
        ('(analysis/read "run" {})', "collection"),
        *[(f'(analysis/counters {{"{key}" 1}})', key) for key in ("limit", "cursor", "view", "run_ids")],
        ('(analysis/counters {"tags" (zipmap (map str (range 17)) (repeat 17 "x"))})', "at most 16"),
        ('(analysis/counters {"tags" {"%s" "x"}})' % ("k" * 257), "256"),
    ],
)
def test_the_schema_acts_before_dispatch(store, source, words):
    with session("analysis", analysis_capabilities(store.public())) as lisp:
        envelope = answer(lisp, source)["failed"]
    assert (envelope["kind"], envelope["reason"]) == ("protocol_error", "invalid_arguments")
    assert words in envelope["message"]


def test_the_catalog_prelude_grants_the_catalog_alone(store):
    catalog = open_catalog(store.save(store.rich()).traces, store.inspection)
    with session("analysis.catalog", [catalog_capability(catalog)]) as lisp:
        assert answer(lisp, '(analysis/catalog {"state" "admissible"})') == catalog.page(state="admissible")
        assert (
            answer(lisp, '(analysis/catalog {"cursor" "x"})')["failed"]["details"] == "invalid catalog query"
        )
        assert lisp.evaluate("(analysis/runs {})").outcome == "evaluation_error"


def test_debug_nav_follows_only_what_can_be_followed(store):
    run_id, evidence = store.ref(1), store.save(store.rich()).private()
    with session("debug.nav", analysis_capabilities(evidence, "debug.nav.")) as lisp:
        link = answer(
            lisp,
            """(def id (get-in (debug.nav/runs) ["items" 0 "run_id"]))
               (def link (-> (debug.nav/read id {"collection" "execution_errors"})
                             (get-in ["items" 0 "relationships" 1])))
               link""",
        )
        page = evidence.read(run_id, collection="activity", limit=3, **link["filters"])
        assert answer(lisp, '(debug.nav/follow id link {"limit" 3})') == {"relationship": link, "page": page}
        rest = answer(lisp, f'(debug.nav/follow id link {{:limit 3 :cursor "{page["next_cursor"]}"}})')
        assert len(rest["page"]["items"]) == 1
        assert answer(lisp, "(debug.nav/open id)") == evidence.open(run_id)
        for arguments, words in {
            'link {"status" "ok"}': "only limit and cursor",
            '(assoc link "state" "unavailable")': "unavailable",
            '(assoc link "filters" nil) {}': "no filters",
        }.items():
            assert words in answer(lisp, f"(debug.nav/follow id {arguments})")["failed"]
