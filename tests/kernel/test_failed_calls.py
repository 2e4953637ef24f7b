"""What an agent may conclude from calls that failed, under each convention."""

import pytest

from ptclisp.kernel import (
    Application,
    Capability,
    CapabilityError,
    Component,
    Kernel,
    KernelError,
    Mission,
    load_manifest,
)

ALL = "(map #(tool/price {:i %}) (range 5))"
TOTAL = f"(sum (map :value {ALL}))"
NOTICE = "- 2 calls of tool/price: :provider_error :sold_out"
SHOP = Component(
    "shop",
    """(ns shop "Prices." {:visibility :prompt})
    (defn careless [i] (:value (tool/price {:i i})))
    (defn careful [i] (let [r (tool/price {:i i})] (if (= :ok (:status r)) (:value r) 0)))""",
)


def price(arguments):
    if arguments["i"] >= 3:
        raise CapabilityError("sold_out", "None are left.")
    return 1


class Agent:
    """One run of a workflow whose model writes these programs, and has a turn for each."""

    def __init__(self, *programs, body="(ask)", calls="envelopes", effect="read", limits=None, components=()):
        self.programs = list(programs)
        self.requests = []
        source = f"""(ns main)
            (def options {{:max-turns {len(programs)}}})
            (defn ask [] (agent.core/run-value "Add up." options))
            (defn run [input] {body})"""
        workflow = [Component("main", source, ["agent.core", "kernel"]), "agent.core"]
        missions = {"default": Mission(components, calls=calls)}
        tools = [Capability("price", price, effect=effect), Capability("ping", lambda _: 1, effect="read")]
        kernel = Kernel(
            Application("main/run", workflow, missions, limits=limits or {}),
            mission_capabilities={"default": tools},
            models={"model": self.reply},
        )
        self.result = kernel.run()
        self.told = [request["messages"][-1]["content"] for request in self.requests[1:]]

    def reply(self, request):
        self.requests.append(request)
        call = {"id": "call", "name": "run_ptc_lisp", "args": {"program": self.programs.pop(0)}}
        return {"content": None, "tool_calls": [call]}


@pytest.mark.parametrize(
    "value",
    [
        TOTAL,
        "(sum (pmap #(:value (tool/price {:i %})) (range 5)))",
        "(sum (map shop/careless (range 5)))",
        f"(sum (keep :value {ALL}))",
        f"(sum (for [{{:keys [value]}} {ALL}] (or value 0)))",
        f"(sum (map #(:value (assoc % :seen true)) {ALL}))",
        f"(sum (map #(:value (merge {{:seen true}} %)) {ALL}))",
        f"(when (= :ok (:status (tool/ping {{}}))) {TOTAL})",
        f'(do {ALL} "all done")',
        f"(sum (keep :value (map #(select-keys % [:status :value]) {ALL})))",
        f"(count (remove #(contains? % :error) {ALL}))",
        f'(sum (keep :value (map #(assoc % :kind "toy") {ALL})))',
        f'(sum (keep :value (map #(merge % {{:reason "restock"}}) {ALL})))',
        f"(sum (keep :value (map #(dissoc % :status) {ALL})))",
        f"(let [all {ALL}] (println (frequencies (map :status all))) (sum (keep :value all)))",
    ],
)
def test_a_value_that_rests_on_unchecked_failures_is_no_answer(value):
    agent = Agent(f"(return {value})", '(return "partial")', components=[SHOP])
    assert agent.result.value == "partial"
    assert NOTICE in agent.told[0] and "not taken as your answer" in agent.told[0]


@pytest.mark.parametrize(
    "value",
    [
        f"(count (filter #(= :ok (:status %)) {ALL}))",
        f'(count (filter #(= :ok (get % "status")) {ALL}))',
        f"(count (remove :reason {ALL}))",
        f"(count (:ok (group-by :status {ALL})))",
        f"(sum (for [{{:keys [status value]}} {ALL} :when (= status :ok)] value))",
        f"(count (filter #(= :ok (:status %)) (map #(assoc % :seen true) {ALL})))",
        f"(count (filter #(= :ok (:status %)) (map #(merge {{:seen true}} %) {ALL})))",
        f"(count (filter #(= :ok (:status %)) (map #(merge % {{:seen true}}) {ALL})))",
        f"(count (filter #(contains? % :value) {ALL}))",
        "(sum (pmap shop/careful (range 5)))",
        '(do (println "adding") (sum (map shop/careful (range 5))))',
        f"(count (filter #(= :ok (:status %)) (map #(select-keys % [:status :value]) {ALL})))",
    ],
)
def test_a_program_that_checks_its_envelopes_answers_at_once(value):
    assert Agent(f"(return {value})", components=[SHOP]).result.value == 3


@pytest.mark.parametrize(
    "form",
    ["(merge e)", "(merge e nil)", "(into {} e)", "(update-vals e identity)", "(update-keys e identity)",
     "(dissoc e :none)", "(merge-with + e {})", "(select-keys e (keys e))", "(first (keys {e 1}))"],
)  # fmt: skip
def test_a_watched_envelope_is_an_ordinary_map(form):
    program = f"(let [e (tool/price {{:i 4}}) m {form}] (return [(:status e) (map? m) (= m e) (count m)]))"
    assert Agent(program).result.value == ["error", True, True, 5]


@pytest.mark.parametrize(
    "body",
    [
        '(agent.core/run "Add up." options)',
        '(agent.core/run-value "Add up." options)',
        '(agent.core/run-result-value "Add up." options)',
        '(agent.core/run-phased-result-value "Add up." {:phases [{:mission "default" :max-turns 1}]})',
    ],
)
def test_with_no_turn_left_the_run_fails(body):
    error = Agent(f"(return {TOTAL})", body=body).result.error
    assert error.code == "turn_limit_exceeded" and "without checking calls" in error.message


def test_the_outcome_is_a_failure_too():
    agent = Agent(f"(return {TOTAL})", body='(:status (agent.core/run-outcome "Add up." options))')
    assert agent.result.value == "subject-failure"


def test_calls_that_a_quota_refused_are_failures():
    agent = Agent(f"(return {TOTAL})", "(return 0)", limits={"mission_capability_calls": 2})
    assert "- 3 calls of tool/price: :limit_exceeded :capability_quota" in agent.told[0]


@pytest.mark.parametrize("first", [f"(def total {TOTAL})", f"(println {TOTAL}) (inc nil)"])
def test_the_model_sees_the_failures_of_a_turn_that_did_not_return(first):
    agent = Agent(first, "(return 3)")
    assert agent.result.value == 3 and NOTICE in agent.told[0]


def test_a_definition_may_be_returned_once_its_failures_were_shown():
    assert Agent(f"(def total {TOTAL})", "(return total)").result.value == 3


@pytest.mark.parametrize("name", ["total", "twice", "*2"])
def test_failures_behind_the_definitions_of_another_program_are_shown(name):
    body = f"""(kernel/eval "default" (program (def total {TOTAL}) total))
               (kernel/eval "default" (program (def twice (* 2 total))))
               (ask)"""
    agent = Agent(f"(return {name})", "(return total)", body=body)
    assert agent.result.value == 3 and NOTICE in agent.told[0]


def test_failures_behind_a_name_in_an_earlier_function_are_shown():
    body = f"""(kernel/eval "default" (program (def total 0) (defn latest [] total)))
               (kernel/eval "default" (program (def total {TOTAL})))
               (ask)"""
    assert NOTICE in Agent("(return (latest))", "(return 0)", body=body).told[0]


def test_a_program_that_printed_its_check_may_answer_once_the_model_has_seen_it():
    program = f"(let [all {ALL}] (println (map :status all)) (return (sum (keep :value all))))"
    agent = Agent(program, program)
    assert agent.result.value == 3 and "[:ok :ok :ok :error :error]" in agent.told[0]


@pytest.mark.parametrize(
    ("later", "is_doubted"), [("nil", True), ("(swap! total inc) nil", True), ("(reset! total 7) nil", False)]
)
def test_failures_behind_what_an_atom_holds_are_shown(later, is_doubted):
    body = f"""(kernel/eval "default" (program (let [a (atom 0)] (def total a) (def alias {{:a a}}))))
               (kernel/eval "default" (program (reset! total {TOTAL}) nil))
               (kernel/eval "default" (program {later}))
               (ask)"""
    agent = Agent("(return @(:a alias))", "(return 0)", body=body)
    assert any(NOTICE in told for told in agent.told) == is_doubted


def test_a_failure_that_is_caught_is_checked_and_still_counted():
    each = "#(try (tool/price {:i %}) (catch Exception e (:reason (ex-data e))))"
    agent = Agent(f"(return (pmap {each} (range 5)))", calls="values")
    assert agent.result.value[3:] == ["sold_out", "sold_out"]
    assert agent.result.usage["capability_calls"]["mission"] == {"price": 5}


def test_a_quota_cannot_be_caught():
    program = "(return (map #(try (tool/ping {}) (catch Throwable e %)) (range 5)))"
    agent = Agent(program, "(return 0)", calls="values", limits={"mission_capability_calls": 2})
    assert agent.result.value == 0 and "capability_quota" in agent.told[0]


def test_failures_behind_a_definition_that_is_not_used_do_not_matter():
    body = f'(kernel/eval "default" (program (def total {TOTAL}))) (ask)'
    assert Agent("(return 7)", body=body).result.value == 7


def test_a_held_back_program_that_wrote_is_not_run_again():
    agent = Agent(f"(return {TOTAL})", f"(return {TOTAL})", effect="write")
    assert "do not repeat them" in agent.told[0]
    assert agent.result.usage["capability_calls"]["mission"] == {"price": 5} and not agent.result.ok


def test_with_values_a_call_gives_its_value_and_a_failure_stops_the_program():
    agent = Agent(f"(return (sum {ALL}))", "(return (+ 1 (tool/price {:i 0})))", calls="values")
    assert agent.result.value == 2
    assert "provider_error/sold_out. None are left." in agent.told[0]


@pytest.mark.parametrize(("calls", "said"), [("values", "gives its value"), ("envelopes", "Check :status")])
def test_the_prompt_describes_the_convention(calls, said):
    system = Agent("(return 1)", calls=calls).requests[0]["system"]
    (line,) = (line for line in system.splitlines() if line.startswith("A tool/ call"))
    assert said in line


@pytest.mark.parametrize("mapper", ["map", "pmap"])
@pytest.mark.parametrize(("quota", "reason"), [(9, "tool_error"), (2, "limit_exceeded")])
def test_a_limit_is_told_from_the_failure_of_a_tool(mapper, quota, reason):
    items = "[0 1 4]" if reason == "tool_error" else "[0 1 2]"
    body = f'(:kind (kernel/eval "default" (program ({mapper} #(tool/price {{:i %}}) {items}))))'
    agent = Agent("nil", body=body, calls="values", limits={"mission_capability_calls": quota})
    assert agent.result.value == reason


def test_a_manifest_asks_for_values(manifest):
    assert load_manifest(manifest(missions={"m": {"calls": "values"}})).missions["m"].calls == "values"
    with pytest.raises(KernelError, match="/missions/m/calls"):
        load_manifest(manifest(missions={"m": {"calls": "raise"}}))


@pytest.mark.parametrize(
    ("mission", "said"),
    [(Mission(calls="raise"), "not 'raise'"), (Mission(["analysis"], calls="values"), "reads envelopes")],
)
def test_a_convention_that_cannot_hold_is_refused(mission, said):
    with pytest.raises(KernelError, match=said):
        Kernel(Application(missions={"m": mission}))
