"""Sessions that between them hold every kind of value, each with a question and its answer."""

from pathlib import Path
from typing import NamedTuple

from ptclisp import LispError, Session

TOOLS = {"find": lambda: "found"}


class Case(NamedTuple):
    programs: list[str]
    question: str
    answer: str


def read_cases(text):
    """A case is a paragraph: a program on each line, and last the question, with its answer after `; =>`."""
    cases = []
    for paragraph in text.strip().split("\n\n"):
        *programs, last = paragraph.splitlines()
        question, _, expected = last.partition(" ; => ")
        cases.append(Case(programs, question, expected))
    return cases


CASES = read_cases((Path(__file__).parents[1] / "saving" / "cases.clj").read_text("utf-8"))


def answer(session, question):
    try:
        return session.run(question).text
    except LispError as error:
        return f"error {error.reason}: {error.message}"


def after(programs):
    session = Session(tools=TOOLS)
    for program in programs:
        session.run(program)
    return session


def loaded(session):
    return Session.load(session.save(), tools=TOOLS)
