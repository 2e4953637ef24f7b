"""Tools for `ptc mcp --tools`. They note their calls in `calls.txt`, and are careless with stdout."""

import asyncio
import atexit
import os
import subprocess
import time
from pathlib import Path

from ptclisp import tool

print("loading the shop")
atexit.register(print, "closing the shop")


def note(text):
    with open("calls.txt", "a") as calls:
        print(text, file=calls)


def get_order(id: int) -> dict:
    """One order."""
    note(f"get {id}")
    return {"id": id, "cents": 100 * id}


def refund(id: int, why: str = "") -> str:
    note(f"refund {id}")
    return f"receipt-{id}"


def chatter() -> str:
    print("from print", end="", flush=True)
    os.write(1, b"from the descriptor")
    return subprocess.run(["sh", "-c", "printf 'from a child'; cat"], stderr=subprocess.PIPE).stderr.decode()


def hold() -> None:
    """Until there is a file called `go`."""
    note("hold")
    while not Path("go").exists():
        time.sleep(0.01)


async def echo(text: str) -> str:
    await asyncio.sleep(0)
    return text


tools = [tool(get_order, effect="read"), tool(refund, approval=True), chatter, hold, echo]
