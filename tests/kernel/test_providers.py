import threading
from contextlib import contextmanager

import pytest

from ptclisp.kernel import Capability, CapabilityError, Component, KernelError, Mission
from ptclisp.kernel.providers import Installation, Provider, ProviderFactory, Selection


class Store(ProviderFactory):
    """Serves `ALIAS.get`, which lists the providers that it was given."""

    def __init__(self, log, depends_on=(), data_class=None):
        self.log, self.depends_on, self.data_class = log, depends_on, data_class

    @contextmanager
    def open(self, request):
        name, fault = request.selection.name, request.installation.settings.get("fault")
        if fault == "open":
            raise ConnectionError("token=SECRET")
        self.log.append(f"open {name}")
        try:
            yield Provider([Capability(f"{name}.get", lambda _: list(request.dependencies))])
        finally:
            self.log.append(f"close {name}")
        if fault == "close":
            raise OSError("token=SECRET")


@pytest.fixture
def log():
    return []


@pytest.fixture
def options(log):
    def build(**changes):
        return {
            "providers": [Selection("index", "mission"), Selection("files", "mission")],
            "missions": {"a": Mission(providers=["index"]), "b": Mission(providers=["files"])},
            "installations": {"index": Installation("index", "v1"), "files": Installation("files", "v1")}
            | changes,
            "factories": {
                "files": Store(log),
                "index": Store(log, ["files"]),
                "vault": Store(log, (), "private_inspection"),
            },
        }

    return build


def test_providers_open_in_dependency_order_and_serve_only_their_missions(run, options, log):
    done = run('(mapv #(kernel/eval-source % "(:value (tool/index.get {}))") ["a" "b"])', **options())
    assert (done.value[0]["value"], done.value[1]["kind"]) == (["files"], "unknown_tool")
    assert log == ["open files", "open index", "close index", "close files"]
    assert [snapshot["provider"] for snapshot in done.events[0]["data"]["connector_snapshots"]] == [
        "files",
        "index",
    ]


def test_a_mission_session_opens_only_what_it_needs(kernel_for, options, log):
    kernel = kernel_for(**options())
    with kernel.session("b") as session:
        assert log == ["open files"] and list(session.environment.capabilities) == ["files.get"]
    with kernel.session("a") as session:
        assert list(session.environment.capabilities) == ["index.get"]
    assert log[1:] == ["close files", "open files", "open index", "close index", "close files"]


def test_a_failure_to_open_closes_the_others(run, options, log):
    with pytest.raises(KernelError) as caught:
        run("1", **options(index=Installation("index", "v1", {"fault": "open"})))
    assert caught.value.exit_status == 4 and "SECRET" not in caught.value.message
    assert log == ["open files", "close files"]


def test_a_failure_to_close_fails_the_run(run, options, log):
    done = run("1", **options(index=Installation("index", "v1", {"fault": "close"})))
    assert done.stopped["reason"] == "provider_cleanup_failed" and "close files" in log
    assert "result_hash" not in done.stopped and not done.payloads("run-result")


def test_declarations_are_checked_with_nothing_opened(kernel_for, options, log):
    for changes, code in (
        (options() | {"providers": [Selection("fils", "mission")]}, "provider_unknown"),
        (options() | {"providers": [Selection("files", "workflow")]}, "placement_denied"),
        (options() | {"private_input": True}, "data_policy_denied"),
        (options() | {"providers": [Selection("index", "mission")]}, "dependency_invalid"),
        (options(index=Installation("vault", "v1")), "data_policy_denied"),
    ):
        with pytest.raises(KernelError) as caught:
            kernel_for(**changes)
        assert caught.value.code == code
    accepting = Installation("files", "v1", accepts_data=["private_inspection"])
    assert kernel_for(**options(index=Installation("vault", "v1"), files=accepting)).private and not log


def test_a_selection_check_that_hangs_is_given_up(kernel_for, options):
    over = threading.Event()

    class Stuck(ProviderFactory):
        def check(self, installation, selection):
            over.wait(20)
            return {}

    stuck = options() | {
        "factories": {"index": Stuck()},
        "ceilings": {"selection_validation_timeout_ms": 100},
    }
    with pytest.raises(KernelError, match="index's selection did not end within 100 ms") as caught:
        kernel_for(**stuck)
    over.set()
    assert (caught.value.code, caught.value.exit_status) == ("selection_validation_timeout", 4)


class Routed(Capability):
    """One name for several aliases, by way of the methods that a provider may override."""

    def __init__(self, *aliases):
        super().__init__("llm-request", dict)
        self.aliases = aliases

    def join(self, other):
        return Routed(*self.aliases, *other.aliases)

    def admit(self, call):
        if call.arguments["model"] not in self.aliases:
            raise CapabilityError("unknown_model_alias", kind="protocol_error")
        call.facts.update(alias=call.arguments["model"], installation_revision="v1")

    def invoke(self, call):
        return {"tokens": {"input": 5, "output": 1}}

    def settle(self, call, envelope):
        return {"finish_reason": "stop"}


class Models(ProviderFactory):
    environment = "workflow"

    def check(self, installation, selection):
        return {"default": False, "max_request_bytes": 1000, "max_response_bytes": 1000}

    @contextmanager
    def open(self, request):
        yield Provider([Routed(request.selection.name)], {"resolved_model": "scripted:one"})


def test_routed_calls_are_attributed_through_the_connector_snapshots(run):
    done = run(
        '(mapv #(:status (tool/llm-request {:model %})) ["a" "b" "c"])',
        providers=[Selection("a", "workflow"), Selection("b", "workflow")],
        installations=dict.fromkeys("ab", Installation("llm", "v1", config_digest="sha256:" + "0" * 64)),
        factories={"llm": Models()},
    )
    assert done.value == ["ok", "ok", "error"]
    assert [(data["alias"], data["finish_reason"]) for data in done.data("capability-stopped")] == [
        ("a", "stop"),
        ("b", "stop"),
    ]
    (row,) = done.result.llm_usage["llm_usage_by_model"]
    assert (row["resolved_model"], row["usage"]) == ("scripted:one", {"input": 10, "output": 2})
    assert list(done.events[0]["data"]["installation_config_digests"]) == ["a", "b"]


def test_a_missing_tool_names_the_providers_that_its_mission_left_out(kernel_for, options):
    shelf = Component("shelf", "(ns shelf) (defn all [] (tool/files.get {}))")
    for named, left_out in (([], "files, index"), (["index"], "files")):
        with pytest.raises(KernelError, match=f'"missions.a.providers". It does not name {left_out}.'):
            kernel_for(**options() | {"missions": {"a": Mission([shelf], providers=named)}}).run()
