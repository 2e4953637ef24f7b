import pytest

from ptclisp import LispError
from ptclisp.compiler.components import Component, compile_bundle
from ptclisp.compiler.program import Program
from ptclisp.runtime.evaluation import evaluate
from ptclisp.runtime.tools import Tool
from ptclisp.values.printer import show

STORE = Component(
    "store",
    """(ns store "Orders." {:visibility :discoverable})
(def page-size "Rows a page." {:type ":int"} 2)
(defn- fetch [id] (tool/db.get {:id id}))
(defn ^:private unused [] 1)
(defn order "One order." {:signature "(key {order-id :int, note :string?}) -> {total :float}" :effect :read}
  [key] (fetch (:order-id key)))
(defn count [xs] (* page-size (clojure.core/count xs)))""",
    file="store.clj",
)
REPORT = Component(
    "report", "(ns report)\n(defn total [id] (:total (store/order {:order_id id})))", ["store"]
)
TOOLS = {"db.get": Tool("db.get", lambda rt, arguments: {"total": next(iter(arguments.values())) or "none"})}


def run(source):
    return evaluate(Program(source, bundle=compile_bundle([REPORT, STORE])), tools=TOOLS)


def test_a_bundle_is_ordered_and_hashed():
    bundle = compile_bundle([Component("b", "(ns b)", ["a"]), Component("a", "(ns a)")])
    assert bundle.projection() == {
        "component_ids": ["a", "b"],
        "dependency_indices": [[], [0]],
        "hash": "b7d1df7ccffde352afc4427d568ef8787fea9cb8ddddbbe20a44121df853103d",
    }


def test_exports_are_called_by_qualified_name_and_recorded():
    source = "[(report/total 3) (store/order {:order-id 1}) (map store/count [[1]]) store/page-size]"
    assert show(run(source).value) == '[3 {"total" 1} [2] 2]'
    calls = Program(source, bundle=compile_bundle([REPORT, STORE])).prelude_calls
    assert calls == [("report/total", "report"), ("store/count", "store"), ("store/order", "store")]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('(report/total "7")', 'store/order: key.order-id must be :int, but is "7".'),
        ("(mapv report/total [0])", 'store/order: the result.total must be :float, but is "none".'),
    ],
)
def test_a_broken_contract_names_its_path_and_the_stack_runs_through_components(source, words):
    with pytest.raises(LispError) as caught:
        run(source)
    assert (caught.value.reason, caught.value.message) == ("prelude_contract_error", words)
    assert [(frame.function, frame.position.file) for frame in caught.value.stack] == [
        ("report/total", "report"),
        (None, "<program>"),
    ]


@pytest.mark.parametrize("name", ["store/fetch", "store/unused"])
def test_private_definitions_cannot_be_named(name):
    with pytest.raises(LispError, match="store has no public"):
        run(name)


def test_tools_are_required_through_helpers_and_dependencies():
    bundle = compile_bundle([REPORT, STORE])
    assert (set(bundle.exports["report/total"].tools), set(bundle.exports["store/count"].tools)) == (
        {"db.get"},
        set(),
    )
    with pytest.raises(LispError, match=r"store.clj:3:20: missing_tool: .* Did you mean tool/db.got\?"):
        bundle.require_tools(["db.got"])


def test_exports_can_be_discovered():
    outcome = run(
        '(doc store/order) (source store/fetch) (source store/unused) [(dir) (dir report) (apropos "one ORDER") (export-meta store/order)]'
    )
    assert outcome.prints[0].splitlines()[1:] == [
        "  (store/order key)",
        "  (key {order-id :int, note :string?}) -> {total :float}",
        "  Effect: read",
        "  One order.",
    ]
    assert outcome.prints[1:] == [
        "(defn- fetch [id] (tool/db.get {:id id}))",
        'No source available for "store/unused".',
    ]
    assert outcome.value[:3] == [["report", "store"], ["report/total"], ["store/order"]]
    assert ":effect :unknown :kind :function" in show(
        outcome.value[3]
    ) and ":visibility :discoverable" in show(outcome.value[3])


@pytest.mark.parametrize(
    ("source", "dependencies", "words"),
    [
        ("(defn f [] 1)", [], "starts with its namespace"),
        ("(ns str)", [], "is reserved"),
        ("(ns store)", ["store"], "is taken by store"),
        ("(ns x) (println 1)", [], "holds only def"),
        ("(ns x) (def a 1) (def a 2)", [], "defined twice"),
        ("(ns x) (defn f [] (def a 1))", [], "frozen"),
        ("(ns x) (defn f [] (store/count []))", [], "to the dependencies of x"),
        ("(ns x) (defn f [] (store/fetch 1))", ["store"], "is private"),
        ("(ns x) (def a (tool/db.get {}))", [], "not granted"),
        ("(ns x)", ["stor"], "Did you mean store?"),
        ("(ns x)", ["x"], "dependency_cycle"),
        ('(ns x) (defn f {:signature "(a :integer) -> :any"} [a] a)', [], ":integer is not a type"),
        ('(ns x) (defn f {:signature "(a :int) -> :any"} [] 1)', [], "do not match (x/f)"),
        ('(ns x) (defn f {:signature "{a-b :int, a_b :int}"} [] 1)', [], "named twice"),
        ('(ns x) (def n {:type "[:int]"} [1 nil])', [], "its value[1] must be :int"),
        ("(ns x) (defn f {:effect :reed} [] 1)", [], "Did you mean :read?"),
    ],
)
def test_a_bad_component_is_refused_with_the_cause(source, dependencies, words):
    with pytest.raises(LispError) as caught:
        compile_bundle([STORE, Component("x", source, dependencies)])
    assert words in str(caught.value)
