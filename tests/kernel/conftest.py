import json

import pytest

from ptclisp.kernel import Application, Component, Kernel, MemorySink, Mission

LIBRARIES = ["cap", "kernel", "result", "runtime", "workflow.event"]


class Recorded:
    """A finished run with what it wrote."""

    def __init__(self, kernel, input=None):
        trace, inspection = MemorySink(), MemorySink()
        self.result = kernel.run(input, events=trace, inspection=inspection)
        self.trace, self.inspection = trace, inspection
        self.events, self.records = trace.records, inspection.records
        self.types = [event["type"] for event in self.events]
        self.stopped = self.events[-1]["data"]

    @property
    def value(self):
        return self.result.value

    def data(self, kind):
        return [event["data"] for event in self.events if event["type"] == kind]

    def payloads(self, kind):
        return [record["payload"] for record in self.records if record["record_type"] == kind]


@pytest.fixture
def kernel_for():
    """A Kernel whose entry has this body. Keywords that an Application does not have go to the Kernel."""

    def build(body="nil", **options):
        fields = {key: options.pop(key) for key in Application._fields if key in options}
        main = Component("main", f"(ns main)\n(defn run [input]\n{body})", LIBRARIES)
        fields.setdefault("missions", {"default": Mission()})
        return Kernel(Application("main/run", [main, *LIBRARIES], **fields), **options)

    return build


@pytest.fixture
def run(kernel_for):
    return lambda body, **options: Recorded(kernel_for(body, **options))


@pytest.fixture
def recorded():
    return Recorded


@pytest.fixture
def manifest(tmp_path):
    """Write a small valid manifest with these keys changed."""

    def write(**changes):
        (tmp_path / "main.clj").write_text('(ns main)\n(defn run [input] (return (get input "n")))\n')
        document = {
            "version": 1,
            "workflow": {"components": [{"id": "main", "path": "main.clj"}], "entry": "main/run"},
            "input": {"value": {"n": 1}},
            **changes,
        }
        (tmp_path / "ptc.json").write_text(json.dumps(document, indent=2))
        return tmp_path / "ptc.json"

    return write
