"""Any number of tools, with names in groups or with no start in common."""

import random
import string

from ptclisp import tool

_SERVICES = ["billing", "calendar", "crm", "drive", "mail", "people", "shipping", "tickets", "wiki", "work"]
_VERBS = ["create", "delete", "get", "list", "update"]


def _word(chance):
    return "".join(chance.choices(string.ascii_lowercase, k=9))


def _function(name):
    def call(id: int, note: str = "") -> dict:
        return {"tool": name, "id": id}

    return call


def crowd(count, grouped=True):
    """The last is `refund-payment`."""
    chance = random.Random(count)
    tools = []
    for number in range(count - 1):
        noun = _word(chance)
        verb = _VERBS[number // len(_SERVICES) % len(_VERBS)]
        name = f"{_SERVICES[number % len(_SERVICES)]}.{verb}-{noun}" if grouped else noun
        about = f"{verb.title()} one {noun} by its ID. It fails if the {_word(chance)} is not there."
        tools.append(tool(_function(name), name=name, description=about, effect="read"))
    about = "Pay a customer's money back. It takes a few days."
    return [*tools, tool(_function("refund-payment"), name="refund-payment", description=about)]
