"""What Lark builds from `grammar.lark`, in the form that the reader's loop runs."""

import re
from collections.abc import Callable, Iterable, Mapping
from pkgutil import get_data
from typing import Any


class TableRow:
    """A row of Lark's table. Nearly every token is a leaf or a bracket, so their steps are taken at once."""

    __slots__ = ("closer", "collects", "leads", "opens", "rule")

    def __init__(self) -> None:
        # The rule that is complete here; or else the state after each mark and rule.
        self.rule: Any = None
        self.leads: dict[str, TableRow] = {}
        # For each opening bracket, the form that it starts and the state inside it.
        self.opens: dict[str, tuple[Any, TableRow]] = {}
        # Whether a form is simply added to the list at the top, and the bracket that ends that list.
        self.collects = False
        self.closer: str | None = None


def stock_parser() -> Any:
    from lark import Lark

    grammar = (get_data("ptclisp.syntax", "grammar.lark") or b"").decode()
    return Lark(grammar, parser="lalr", lexer="basic")


def scanners(
    parser: Any, literal_kinds: Iterable[str]
) -> tuple[Callable[[str], list[Any]], Callable[[str], Any]]:
    """One that splits a text into runs of tokens, and one that tells the kind of a literal.

    Most of the cost is for each match, so one takes several tokens. Any part of a run may be empty: space; an
    opening bracket or other mark; a name, a keyword or a literal; and closing brackets. Where no token
    fits, an empty run takes the rest of the text, which could be slow to scan.
    """
    patterns = {terminal.name: terminal.pattern.to_regexp() for terminal in parser.terminals}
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


def top_state(parser: Any, bracketed: Mapping[str, type]) -> TableRow:
    """The state in which top-level forms are collected, with the states that it leads to.

    No reduction in this grammar depends on the next token, so each is made as soon as its state is reached.
    """
    marks = {each.name: each.pattern.value for each in parser.terminals if each.pattern.type == "str"}
    table = parser.parser.parser._parse_table
    rows = {
        number: {str(symbol): target for symbol, (_, target) in row.items()}
        for number, row in table.states.items()
    }
    opened = {
        rule.expansion[0].name: bracketed[rule.alias] for rule in parser.rules if rule.alias in bracketed
    }
    states = {number: TableRow() for number in rows}
    for number, row in rows.items():
        state = states[number]
        shifts = {symbol: target for symbol, target in row.items() if type(target) is int}
        state.rule = None if shifts else next(iter(row.values()), None)
        for symbol, target in shifts.items():
            if symbol in opened:
                state.opens[marks[symbol]] = opened[symbol], states[rows[target]["items"]]
            state.leads[marks.get(symbol, symbol)] = states[target]
            completed = {getattr(action, "alias", None) for action in rows[target].values()}
            state.collects |= completed == {"push"}
            if completed & bracketed.keys():
                state.closer = marks[symbol]
    return states[rows[table.start_states["start"]]["items"]]
