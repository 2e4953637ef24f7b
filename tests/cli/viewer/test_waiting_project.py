"""A project whose MCP server's write waits for approval."""

import json
import shlex
import sys

import mcp_plain_server
import pytest
from browsing import texts

WORKFLOW = '(:value (kernel/eval-source "default" "(tool/shop.write {:note \\"a\\"})"))'


def test_the_command_on_the_page_settles_the_call(page, start_viewer, write_project, ptc):
    pytest.importorskip("mcp", reason="needs the mcp extra")
    project = write_project(
        WORKFLOW,
        libraries=["kernel"],
        missions={"default": {"providers": ["shop"]}},
        providers={"mission": [{"name": "shop", "config": {"allow": ["shop.write"]}}]},
        name="Zoë's till",
    )
    arguments = ["-S", mcp_plain_server.__file__, "2026-07-28"]
    shop = {
        "source": "mcp",
        "transport": {"type": "stdio", "command": sys.executable, "args": arguments},
        "tools": {"write": {"as": "shop.write", "effect": "write", "approval": True}},
    }
    host = project / "ptc-host.json"
    host.write_text(json.dumps({"install": {"shop": shop}}))
    waiting = ptc("run", project, "--host-config", host)
    assert waiting.status == 8, waiting.err

    assert [run["error_count"] for run in ptc("runs", "--project", project, "--json").json["runs"]] == [0]
    page.goto(start_viewer(project).url)
    assert texts(page, "[data-label=errors]") == ["0"]
    program, *words = shlex.split(page.inner_text(".command"))
    resumed = ptc(*words)
    assert (program, resumed.status) == ("ptc", 0), resumed.err
    page.locator(".runs .badge.good").wait_for()
    assert page.get_by_role("region", name="Waiting").count() == 0
