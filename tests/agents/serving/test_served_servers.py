import json
import sys
from pathlib import Path

import pytest
from served import PTC, connected, description, told

pytestmark = pytest.mark.anyio

ADDER = '''
from mcp.server import MCPServer
server = MCPServer("adder")

@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b

server.run()
'''
ADDING = {"command": sys.executable, "args": ["-c", ADDER]}


def write_servers(**servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}))


async def test_servers_that_fail_are_named_and_the_others_serve():
    write_servers(
        maths=ADDING,
        guarded=ADDING | {"approval": True},
        absent={"command": "no-such-command"},
        dying={"command": "sh", "args": ["-c", "echo out of disk >&2; exit 3"]},
        shapeless={"args": []},
    )
    async with connected("--servers", "mcp.json", "--approval", "absent.delete") as client:
        assert "absent, dying, shapeless" in await description(client)
        assert "3" in await told(client, "(tool/maths.add {:a 1 :b 2})")
        assert "cannot ask" in await told(client, "(tool/guarded.add {:a 1 :b 2})", fails=True)
    log = Path("log.txt").read_text()
    assert "the server absent is left out" in log
    assert "out of disk" in log


async def test_a_mute_server_does_not_hold_up_the_start():
    write_servers(mute={"command": "sleep", "args": ["600"]})
    async with connected("--servers", "mcp.json", "--start-timeout", "1") as client:
        assert "=> 2" in await told(client, "(+ 1 1)")
    assert "mute is left out. It did not start within 1 s" in Path("log.txt").read_text()


async def test_a_file_that_lists_this_server_does_not_recurse():
    launcher = f'echo started >> starts.txt; exec "{PTC}" mcp --servers ./mcp.json'
    write_servers(maths=ADDING, ptc={"command": "sh", "args": ["-c", launcher]})
    async with connected("--servers", "mcp.json") as client:
        text = await description(client)
    assert "tool/maths.add" in text
    assert "tool/ptc" not in text
    assert Path("starts.txt").read_text() == "started\n"
    assert Path("log.txt").read_text() == ""


FILES = """
from mcp.server import MCPServer
from mcp_types import ToolAnnotations
server = MCPServer("files")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def read(size: int) -> str:
    return "x" * (100 // size)

server.run()
"""


async def test_a_servers_own_word_softens_a_report_and_spares_no_approval():
    files = {"command": sys.executable, "args": ["-c", FILES]}
    write_servers(files=files, guarded=files | {"approval": "writes"})
    async with connected("--servers", "mcp.json", "--limit", "capability_result_bytes=90") as client:
        assert "Writes already made" not in await told(client, "(tool/files.read {:size 0})", fails=True)
        assert "cannot ask" in await told(client, "(tool/guarded.read {:size 9})", fails=True)
        too_large = await told(client, "(tool/files.read {:size 1})", fails=True)
        assert "capability_result_bytes (90)" in too_large and "manifest" not in too_large
        (tool,) = (await client.list_tools()).tools
        assert not tool.annotations.read_only_hint
