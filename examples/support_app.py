"""A support agent over sqlite, served by Starlette: chat, progress, and refunds that staff approve.

    uvicorn --factory ptclisp.examples.support_app:create_app
    curl -N localhost:8000/customers/ada/messages -d '{"text": "One of my orders came broken."}'
    curl -N localhost:8000/customers/ada/messages -d '{"text": "The teapot."}'
    curl localhost:8000/approvals
    curl -N localhost:8000/approvals/RUN -d '{"approve": true}'

Its replies are scripted, unless SUPPORT_MODEL names a model such as anthropic:claude-haiku-4-5. It checks
nobody's identity: put your own sign-in in front of it.
"""

import asyncio
import dataclasses
import json
import os
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import closing
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from ptclisp.agents import Agent, AgentEvent, AgentRun, call_key, tool

TABLES = """
create table if not exists orders (id integer primary key, customer text, item text, cents integer);
create table if not exists refunds (order_id integer primary key, cents integer, receipt text);
create table if not exists chats (customer text primary key, history text);
insert or ignore into orders
values (1, 'ada', 'kettle', 3400), (2, 'ada', 'teapot', 2150), (3, 'bo', 'toaster', 4900);
"""
SCRIPT = [
    {"content": "Let me look.", "program": "(def orders (tool/list-orders {}))"},
    "I see a kettle and a teapot. Which came broken?",
    '(tool/refund {:order-id (:id (first (filter #(= "teapot" (:item %)) orders)))})',
    {"when": "denied", "content": "I am sorry: we cannot refund that one."},
    "I have refunded the teapot's $21.50.",
]
INSTRUCTIONS = "You answer a shop's customer. Look at their orders first, and ask if you are unsure."

# The host says whose orders the tools may touch. The model has no say in it.
CUSTOMER: ContextVar[str] = ContextVar("customer")


class Message(BaseModel):
    text: str = Field(pattern=r"\S", max_length=10_000)


class Decision(BaseModel):
    approve: bool
    reason: str = "The staff declined it."


class Shop:
    def __init__(self, path: Path) -> None:
        self._path = path
        with closing(sqlite3.connect(path)) as database:
            database.executescript(TABLES)

    def list_orders(self) -> list[dict[str, Any]]:
        """The customer's orders, each with id, item, cents and refunded."""
        query = """select id, item, cents, id in (select order_id from refunds) as refunded
                   from orders where customer = ?"""
        return self.query(query, CUSTOMER.get())

    def refund(self, order_id: int) -> str:
        """Pay one of the customer's orders back in full. Gives the receipt."""
        # The key is the same on every attempt at this call, so one that is repeated finds its own refund.
        receipt = call_key()
        insert = "insert or ignore into refunds select id, cents, ? from orders where id = ? and customer = ?"
        self.query(insert, receipt, order_id, CUSTOMER.get())
        if not self.query("select 1 from refunds where receipt = ?", receipt):
            raise ValueError("That is not one of the customer's orders, or it is refunded already.")
        return receipt

    def query(self, statement: str, *parameters: Any) -> list[dict[str, Any]]:
        """Each has its own connection, since tools run on any thread."""
        with closing(sqlite3.connect(self._path)) as database, database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(statement, parameters)]


class Support:
    def __init__(self, directory: Path, model: Any) -> None:
        self._shop = Shop(directory / "support.db")
        self._agent = Agent(
            model,
            tools=[tool(self._shop.list_orders, effect="read"), tool(self._shop.refund, approval=True)],
            instructions=INSTRUCTIONS,
            record=directory / ".ptc",
            max_cost=0.50,
        )
        self._busy: dict[str, asyncio.Task[None]] = {}  # by customer

    async def chat(self, request: Request) -> Response:
        customer = request.path_params["customer"]
        message = Message.model_validate_json(await request.body())
        if any(run.labels["customer"] == customer for run in self._agent.unfinished()):
            return JSONResponse({"error": "Your last request waits for our staff."}, 409)
        saved = self._shop.query("select history from chats where customer = ?", customer)
        history = saved[0]["history"] if saved else None
        work = partial(self._agent.run, message.text, history=history, labels={"customer": customer})
        return self._streamed(customer, work)

    async def approvals(self, request: Request) -> Response:
        runs = [
            {"run": run.id, **run.labels, "calls": [call._asdict() for call in run.pending]}
            for run in self._agent.unfinished()
        ]
        return JSONResponse(runs)

    async def decide(self, request: Request) -> Response:
        decision = Decision.model_validate_json(await request.body())
        run = next((run for run in self._agent.unfinished() if run.id == request.path_params["run"]), None)
        if run is None:
            return JSONResponse({"error": "No such run waits."}, 404)
        calls = [call.id for call in run.pending]
        if decision.approve:
            work = partial(self._agent.resume, run.id, approve=calls)
        else:
            work = partial(self._agent.resume, run.id, deny=dict.fromkeys(calls, decision.reason))
        return self._streamed(run.labels["customer"], work)

    def _streamed(self, customer: str, work: Callable[..., Awaitable[AgentRun]]) -> Response:
        """One line of JSON for each event, then one for the end. The run outlives a reader that leaves."""
        if customer in self._busy:
            return JSONResponse({"error": "Your last message is still being answered."}, 409)
        lines: asyncio.Queue[dict[str, Any]] = asyncio.Queue()

        def push(event: AgentEvent) -> None:
            lines.put_nowait(dataclasses.asdict(event))

        async def answer() -> None:
            CUSTOMER.set(customer)
            end = {"kind": "end", "status": "failed", "answer": None}
            try:
                run = await work(on_event=push)
                if run.status != "waiting":
                    self._shop.query("replace into chats values (?, ?)", customer, json.dumps(run.history))
                end |= {"status": run.status, "answer": run.output if run.status == "done" else None}
            finally:
                del self._busy[customer]
                lines.put_nowait(end)

        async def body() -> AsyncIterator[str]:
            while True:
                line = await lines.get()
                yield json.dumps(line) + "\n"
                if line["kind"] == "end":
                    return

        self._busy[customer] = asyncio.create_task(answer())
        return StreamingResponse(body(), media_type="application/x-ndjson")


async def refuse(request: Request, error: Exception) -> Response:
    return JSONResponse({"error": str(error)}, 422)


def create_app(directory: Path = Path()) -> Starlette:
    support = Support(directory, os.environ.get("SUPPORT_MODEL", SCRIPT))
    routes = [
        Route("/customers/{customer}/messages", support.chat, methods=["POST"]),
        Route("/approvals", support.approvals),
        Route("/approvals/{run}", support.decide, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={ValidationError: refuse})
