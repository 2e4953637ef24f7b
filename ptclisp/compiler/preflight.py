"""What is wrong with a program, going by a survey of it and by the tools and data that it is going to get."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import wraps
from itertools import islice
from typing import Any

from ..errors import LispError, Source
from ..hints import did_you_mean
from ..interop.contracts import Lack, ToolContract
from ..interop.effort import Effort
from ..library import BUILTINS
from ..runtime.tools import Tool
from ..values.types import ABSENT
from . import primitives
from .arities import refusal, takes
from .findings import UNKNOWN, Defined, Findings, Invocation, Made, ResultPart
from .names import Names
from .nodes import Node
from .problems import MAX_PROBLEMS
from .survey import Survey

# Those of the tools that a program names and is granted.
Contracts = Mapping[str, ToolContract | None]

# A program that names one of these means to read the refusal of its arguments.
_REFUSAL_WORDS = re.compile("invalid[-_]arguments|protocol[-_]error")


def _bounded(check: Callable[..., Iterator[LispError]]) -> Callable[..., list[LispError]]:
    """Wording a problem takes time, and only so many are told."""
    return wraps(check)(lambda *arguments: list(islice(check(*arguments), MAX_PROBLEMS)))


def survey(surveyor: Survey, bodies: Iterable[Node], entries: Collection[Node] = ()) -> Findings:
    """`entries` are those of the bodies that make a function for other code to call."""
    try:
        for body in bodies:
            known = surveyor.use(surveyor.value(body))
            if type(known) is Made and body in entries:
                surveyor.found.entries += known.regions
    except RecursionError:
        return Findings()  # half a survey may have missed what excuses a call
    return surveyor.found


@_bounded
def wrong_calls(found: Findings, earlier: Collection[str]) -> Iterator[LispError]:
    """Calls that no meaning of their function can take. `earlier` holds a session's definitions."""
    for region in found.uncaught():
        for call in region.calls:
            functions = _functions(found, call.callee, earlier)
            if functions and not any(takes(function, call.given) for function in functions):
                yield _wrong_call(functions[0], call)


def _functions(found: Findings, callee: Any, earlier: Collection[str]) -> list[Any]:
    meanings = [each.function if type(each) is Made else each for each in found.meanings(callee)]
    if type(callee) is Defined:
        # Until its `def` has run, the name means what it did before.
        before = BUILTINS.get(callee.name, ABSENT)
        if callee.name in earlier:
            before = earlier[callee.name] if isinstance(earlier, Mapping) else UNKNOWN
        meanings += [] if before is ABSENT else [before]
        if None in meanings:  # an optional function, which is tested before it is called
            return []
    return meanings


def _wrong_call(function: Any, call: Invocation) -> LispError:
    error = refusal(function, call.given)
    if call.through:
        error.reword(after=f" It is {call.through} that calls it so.")
    return error.passed(call.site)


@_bounded
def missing_data(found: Findings, given: Collection[str], named: Collection[str]) -> Iterator[LispError]:
    """A branch may read data that only some runs get, so there only a misspelling is refused."""
    unread = [str(key) for key in given if str(key).replace("_", "-") not in named and key not in named]
    told = set(found.tested_data)
    guesses_left = MAX_PROBLEMS
    for region in found.called():
        for use in region.data:
            if use.name in told or is_given(use.name, given):
                continue
            guesses_left -= use.is_conditional
            if not use.is_conditional or (guesses_left >= 0 and did_you_mean(use.name, unread)):
                told.add(use.name)
                yield primitives.not_given(use.name, given).passed(use.site)


def is_given(name: str, given: Collection[str]) -> bool:
    return name in given or name.replace("-", "_") in given


@_bounded
def refused_arguments(found: Findings, contracts: Contracts, source: Source) -> Iterator[LispError]:
    effort = Effort()
    reads_refusals = _REFUSAL_WORDS.search(source.text)
    for region in found.uncaught():
        for use in region.tools:
            contract = contracts.get(use.name)
            if contract is None or (contract.gives_envelopes and reads_refusals):
                continue
            for problem in contract.refusals(use.name, use.arguments, effort):
                yield problem.passed(use.site)


def is_only_refused(found: Findings, contracts: Contracts, names: Names) -> bool:
    """Whether each call that the program can make is answered with a refusal's envelope.

    Running it then does no harm, and it may be there to see that answer.
    """
    calls = [call for region in found.regions for call in region.calls]
    if names.used or any(
        type(call.callee) is Defined and call.callee.name in names.earlier for call in calls
    ):
        return False
    effort = Effort()
    uses = [use for region in found.regions for use in region.tools]
    for use in uses:
        contract = contracts.get(use.name)
        if not (contract and contract.gives_envelopes and contract.refusals(use.name, use.arguments, effort)):
            return False
    return names.tools.keys() == {use.name for use in uses}


@_bounded
def missing_fields(found: Findings, contracts: Contracts) -> Iterator[LispError]:
    for part in found.fields:
        lack = _lack(part, contracts)
        site = lack and part.sites[lack.step]
        if lack and site and not _is_expected(found, part, lack, contracts):
            yield lack.error(part.tool, part.route).passed(site)


def contracts_of(names: Iterable[str], tools: Mapping[str, Tool]) -> Contracts:
    contracts = {}
    for name in names:
        tool = tools.get(name)
        if tool is not None:
            contracts[name] = tool.contract
    return contracts


def _lack(part: ResultPart, contracts: Contracts) -> Lack | None:
    contract = contracts.get(part.tool)
    return contract and contract.lack(part.route)


def _is_expected(found: Findings, part: ResultPart, lack: Lack, contracts: Contracts) -> bool:
    """Whether the program allows for the field not being there."""
    holder = part.route[: lack.step]
    if (part.tool, holder) in found.probed:
        return True
    ends = range(lack.step + 1, len(part.route) + 1)
    if any((part.tool, part.route[:end]) in found.tested for end in ends):
        return True
    for guard in part.guards:
        if _lack(guard.part, contracts):
            if guard.is_present:
                return True  # this branch is never taken
        elif not guard.is_present and guard.part.tool == part.tool and guard.part.route[:-1] == holder:
            return True  # a fallback for another field
    return False
