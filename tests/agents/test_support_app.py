"""The example service, driven as its customers and staff would."""

import json
import sqlite3
from contextlib import closing

import pytest
from starlette.testclient import TestClient

from ptclisp.examples.support_app import create_app


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.delenv("SUPPORT_MODEL", raising=False)
    return lambda: TestClient(create_app(tmp_path))


def lines(response):
    assert response.status_code == 200, response.text
    return [json.loads(line) for line in response.text.splitlines()]


def say(client, text, customer="ada"):
    return client.post(f"/customers/{customer}/messages", json={"text": text})


def refunds():
    with closing(sqlite3.connect("support.db")) as database:
        return database.execute("select order_id, cents from refunds").fetchall()


def ask_for_a_refund(serve):
    with serve() as client:
        *progress, end = lines(say(client, "One of my orders came broken."))
        assert end == {
            "kind": "end",
            "status": "done",
            "answer": "I see a kettle and a teapot. Which came broken?",
        }
        (found,) = (event for event in progress if event["kind"] == "call_finished")
        assert [order["item"] for order in found["result"]] == ["kettle", "teapot"]
        assert lines(say(client, "The teapot."))[-1]["status"] == "waiting"
        assert say(client, "Well?").status_code == 409
        assert refunds() == []


def test_a_refund_is_approved_after_a_restart_and_made_once(serve):
    ask_for_a_refund(serve)
    with serve() as client:
        (waiting,) = client.get("/approvals").json()
        assert (waiting["customer"], waiting["calls"][0]["arguments"]) == ("ada", {"order_id": 2})
        approval = f"/approvals/{waiting['run']}"
        assert "refunded" in lines(client.post(approval, json={"approve": True}))[-1]["answer"]
        assert client.post(approval, json={"approve": True}).status_code == 404
        assert (refunds(), client.get("/approvals").json()) == ([(2, 2150)], [])


def test_a_denied_refund_is_not_made(serve):
    ask_for_a_refund(serve)
    with serve() as client:
        (waiting,) = client.get("/approvals").json()
        end = lines(client.post(f"/approvals/{waiting['run']}", json={"approve": False}))[-1]
        assert "cannot refund" in end["answer"] and refunds() == []


def test_a_customer_sees_only_their_own_orders(serve):
    with serve() as client:
        assert say(client, " ").status_code == 422
        results = [event["result"] for event in lines(say(client, "Hello.", "bo")) if "result" in event]
        assert results == [[{"id": 3, "item": "toaster", "cents": 4900, "refunded": 0}]]
