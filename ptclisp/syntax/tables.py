"""What Lark builds from `grammar.lark`, in the form that the reader's loop runs.

Importing Lark and building its table would double the start of every program, so the table is saved as
`table.json`. `python -m ptclisp.syntax.tables` prints that file.
"""

import json
import re
from binascii import crc32
from collections.abc import Callable, Iterable, Mapping
from pkgutil import get_data
from typing import Any, NamedTuple, TypedDict


class Rule(NamedTuple):
    symbol: str
    alias: str
    length: int


class SavedRow(TypedDict):
    # The row that each symbol leads to, and the fields of the `Rule` that is complete here.
    shifts: dict[str, int]
    rule: list[Any] | None


class ParseTable(TypedDict):
    grammar: int
    # By terminal: its regex, and its text if it has only one.
    patterns: dict[str, str]
    marks: dict[str, str]
    # The first symbol of each rule, by its alias.
    openers: dict[str, str]
    rows: list[SavedRow]


class TableRow:
    """A row of Lark's table. Nearly every token is a leaf or a bracket, so their steps are taken at once."""

    __slots__ = ("closer", "collects", "leads", "opens", "rule")

    def __init__(self) -> None:
        # The rule that is complete here; or else the state after each mark and rule.
        self.rule: Rule | None = None
        self.leads: dict[str, TableRow] = {}
        # For each opening bracket, the form that it starts and the state inside it.
        self.opens: dict[str, tuple[Any, TableRow]] = {}
        # Whether a form is simply added to the list at the top, and the bracket that ends that list.
        self.collects = False
        self.closer: str | None = None


def _file(name: str) -> str:
    return (get_data("ptclisp.syntax", name) or b"").decode()


def stock_parser() -> Any:
    from lark import Lark

    return Lark(_file("grammar.lark"), parser="lalr", lexer="basic")


def load_table() -> ParseTable:
    """The saved table, unless the grammar has been edited since it was saved."""
    saved = json.loads(_file("table.json"))
    return saved if saved["grammar"] == _grammar_checksum() else build_table()


def _grammar_checksum() -> int:
    return crc32("\n".join(_file("grammar.lark").splitlines()).encode())


def build_table() -> ParseTable:
    parser = stock_parser()
    lalr = parser.parser.parser._parse_table
    # Lark numbers its states differently each time. Here a walk from the start numbers them.
    order = [lalr.start_states["start"]]
    rows: list[SavedRow] = []
    for number in order:
        row: SavedRow = {"shifts": {}, "rule": None}
        for symbol, (_, target) in sorted(lalr.states[number].items()):
            if type(target) is not int:
                row["rule"] = [str(target.origin.name), target.alias, len(target.expansion)]
                continue
            if target not in order:
                order.append(target)
            row["shifts"][str(symbol)] = order.index(target)
        rows.append(row)
    terminals = parser.terminals
    return {
        "grammar": _grammar_checksum(),
        "patterns": {each.name: each.pattern.to_regexp() for each in terminals},
        "marks": {each.name: each.pattern.value for each in terminals if each.pattern.type == "str"},
        "openers": {
            rule.alias: rule.expansion[0].name for rule in parser.rules if rule.alias and rule.expansion
        },
        "rows": rows,
    }


def scanners(
    table: ParseTable, literal_kinds: Iterable[str]
) -> tuple[Callable[[str], list[Any]], Callable[[str], Any]]:
    """One that splits a text into runs of tokens, and one that tells the kind of a literal.

    Most of the cost is for each match, so one takes several tokens. Any part of a run may be empty: space; an
    opening bracket or other mark; a name, a keyword or a literal; and closing brackets. Where no token
    fits, an empty run takes the rest of the text, which could be slow to scan.
    """
    patterns = dict(table["patterns"])
    blank, comment, name, key = map(patterns.pop, ("BLANK", "COMMENT", "SYMBOL", "KEYWORD"))
    space = f"{blank}*+(?:{comment}(?:{blank}++|{comment})*+|)"
    closer = "".join(map(patterns.pop, ("CLOSE_LIST", "CLOSE_VECTOR", "CLOSE_MAP")))
    literals = {kind: patterns.pop(kind) for kind in literal_kinds}
    mark = "|".join(patterns.values())
    literal = "|".join(literals.values())
    run = f"(?:({mark})|)(?:({name})|({key})|({literal})|(?(2)|(?=[{closer}])))([{closer}]*+)"
    runs = re.compile(rf"({space})(?:{run}|[\s\S]*)")
    kinds = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in literals.items()))
    return runs.findall, kinds.fullmatch


def top_state(table: ParseTable, bracketed: Mapping[str, type]) -> TableRow:
    """The state in which top-level forms are collected, with the states that it leads to.

    No reduction in this grammar depends on the next token, so each is made as soon as its state is reached.
    """
    marks = table["marks"]
    rows = table["rows"]
    opened = {table["openers"][alias]: kind for alias, kind in bracketed.items()}
    rules = [Rule(*row["rule"]) if row["rule"] else None for row in rows]
    states = [TableRow() for _ in rows]

    def collecting(number: int) -> TableRow:
        return states[rows[number]["shifts"]["items"]]

    for state, row, rule in zip(states, rows, rules):
        state.rule = None if row["shifts"] else rule
        for symbol, target in row["shifts"].items():
            if symbol in opened:
                state.opens[marks[symbol]] = opened[symbol], collecting(target)
            state.leads[marks.get(symbol, symbol)] = states[target]
            completed = rules[target]
            if completed is None:
                continue
            state.collects |= completed.alias == "push"
            if completed.alias in bracketed:
                state.closer = marks[symbol]
    return collecting(0)


if __name__ == "__main__":
    print(json.dumps(build_table(), indent=1))
