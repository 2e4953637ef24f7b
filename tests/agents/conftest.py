import pytest

from ptclisp.agents import tool


class Shop:
    """Two tools, and what they were asked."""

    def __init__(self):
        self.reads = []
        self.refunds = []
        self.tools = [tool(self.get_order, effect="read"), tool(self.refund, approval=True)]

    def get_order(self, id: int) -> dict:
        """One order."""
        self.reads.append(id)
        return {"id": id, "cents": 100 * id}

    def refund(self, id: int, cents: int) -> str:
        self.refunds.append((id, cents))
        return f"receipt-{id}"


class Asked:
    """A model that keeps its requests."""

    def __init__(self, *replies):
        self.replies = list(replies)
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        return self.replies.pop(0)

    @property
    def last_told(self):
        return self.requests[-1]["messages"][-1]["content"]


@pytest.fixture
def shop():
    return Shop()


@pytest.fixture
def asked():
    return Asked


@pytest.fixture(autouse=True)
def in_an_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
