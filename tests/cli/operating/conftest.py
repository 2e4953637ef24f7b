import json
import sys

import mcp_plain_server
import pytest

# One paid model call, two writes at once, and another paid call.
WORKFLOW = """(let [ask #(tool/llm-request {:messages [{:role "user" :content %}]})]
    (println "begun")
    (ask "before")
    (let [written (:value (kernel/eval-source "default" (get input "program")))]
      (ask "after")
      written))"""
WRITES = '(pmap #(select-keys (tool/shop.write {:note %}) [:status :details :value]) ["a" "b"])'


class Till:
    """A project whose MCP server's `write` needs approval, with a scripted model that costs money."""

    def __init__(self, write_project, ptc):
        self._ptc = ptc
        self.path = write_project(
            WORKFLOW,
            libraries=["kernel"],
            missions={"default": {"providers": ["shop"]}},
            providers={
                "workflow": [{"name": "model"}],
                "mission": [{"name": "shop", "config": {"allow": ["shop.write", "shop.do"]}}],
            },
            input={"value": {"program": WRITES}},
            name="my till",
        )
        self.root = self.path / ".ptc"
        self.command = {"command": sys.executable, "args": ["-S", mcp_plain_server.__file__, "2026-07-28"]}
        replies = [
            {
                "content": "hello",
                "tokens": {"input": 10, "output": 2, "total_cost": {"currency": "USD", "microunits": cost}},
            }
            for cost in (300, 40)
        ]
        tools = {
            "write": {"as": "shop.write", "effect": "write", "approval": True},
            "Do": {"as": "shop.do", "effect": "read"},
        }
        shop = {"transport": {"type": "stdio", **self.command}, "tools": tools}
        install = {
            "shop": {"source": "mcp", "installation_revision": "v1", **shop},
            "model": {"source": "llm_script", "installation_revision": "v1", "script": "replies.json"},
        }
        (self.path / "replies.json").write_text(json.dumps({"replies": replies}))
        (self.path / "ptc-host.json").write_text(json.dumps({"install": install}))
        self.edit("ptc-project.json", lambda project: project.update(host={"path": "ptc-host.json"}))

    def edit(self, name, change):
        document = json.loads((self.path / name).read_text())
        change(document)
        (self.path / name).write_text(json.dumps(document, indent=2))

    def set_program(self, program):
        self.edit("ptc.json", lambda manifest: manifest["input"]["value"].update(program=program))

    def wait(self, *options):
        """Run until it waits. Gives the run's ID and those of its calls."""
        finished = self._ptc("run", *options)
        assert finished.status == 8, finished.err
        run = self._ptc("resume", "--json").json["runs"][-1]
        return run["run_id"], [call["id"] for call in run["pending"]]

    def finish(self):
        """Run, and approve everything. Gives the ID of the run that waited."""
        run_id, calls = self.wait()
        finished = self._ptc("resume", run_id, *(f"--approve={call}" for call in calls))
        assert finished.status == 0, finished.err
        return run_id

    def written(self):
        """The notes that the server was really sent."""
        requests = map(json.loads, (self.path / "received.jsonl").read_text().splitlines())
        calls = [request["params"] for request in requests if request["method"] == "tools/call"]
        return sorted(call["arguments"]["note"] for call in calls if call["name"] == "write")


@pytest.fixture
def till(write_project, ptc, monkeypatch):
    pytest.importorskip("mcp", reason="needs the mcp extra")
    monkeypatch.delenv("COLUMNS", raising=False)
    till = Till(write_project, ptc)
    monkeypatch.chdir(till.path)
    return till
