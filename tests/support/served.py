"""A real `ptc mcp` process, and the official client in front of it."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

PTC = str(Path(sys.executable).with_name("ptc"))
SHOP = f"{Path(__file__).with_name('served_shop.py')}:tools"


class Listening(NamedTuple):
    process: subprocess.Popen
    url: str
    headers: dict


@contextmanager
def listening(*arguments):
    with open("log.txt", "w") as log:
        command = [PTC, "mcp", "--http", *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            try:
                url = next(line.strip() for line in process.stdout if line.startswith("http"))
                name, _, value = process.stdout.readline().strip().partition(": ")
                yield Listening(process, url, {name: value})
            finally:
                process.terminate()


@asynccontextmanager
async def http_client(server, **options):
    async with httpx2.AsyncClient(headers=server.headers, timeout=60, trust_env=False) as http:
        transport = streamable_http_client(server.url, http_client=http)
        async with Client(transport, **options) as client:
            yield client


@asynccontextmanager
async def connected(*arguments, transport="stdio", **options):
    """The server's stderr goes to `log.txt`."""
    if transport == "http":
        with listening(*arguments) as server:
            async with http_client(server, **options) as client:
                yield client
        return
    with open("log.txt", "w") as log:
        launch = StdioServerParameters(command=PTC, args=["mcp", *arguments])
        async with Client(stdio_client(launch, errlog=log), **options) as client:
            yield client


async def told(client, program, *, fails=False, **more):
    result = await client.call_tool("run_ptc_lisp", {"program": program, **more})
    (content,) = result.content
    assert result.is_error == fails, content.text
    return content.text


async def description(client):
    (tool,) = (await client.list_tools()).tools
    return tool.description


def calls():
    return Path("calls.txt").read_text().splitlines() if Path("calls.txt").exists() else []


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def ptc(*arguments):
    return subprocess.run([PTC, *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)
