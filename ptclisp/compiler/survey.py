"""One pass over a program's nodes, which notes its calls and what it reads, and runs nothing.

It works on nodes because names are resolved there, and threading and destructuring are spelled out. It
follows a value only where that is certain: whatever it does not understand is `UNKNOWN`.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from ..errors import Site, Source
from ..interop.contracts import ITEM
from ..library.declare import Builtin
from ..runtime.tools import ToolCaller
from ..values.types import SCALARS, Keyword
from . import nodes, primitives
from .arities import called_operands, takes
from .findings import (
    NEVER,
    UNKNOWN,
    Box,
    DataUse,
    Defined,
    Findings,
    Guard,
    Invocation,
    Made,
    Many,
    Region,
    ResultPart,
    ToolUse,
)
from .functions import Closure, Lambda, Overloads
from .liveness import recurring
from .nodes import Node, Role
from .scope import Boxed

# A value is not followed further into a result than this, nor through more conditions.
_LONGEST_ROUTE = 12
_MOST_GUARDS = 32
# Each call is tried against each definition of its name.
_MOST_MEANINGS = 8


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What builtins do with the items of their last operand.
_PICKS_ONE = _names("first second last peek rand-nth")
_KEEPS_ITEMS = _names(
    "butlast dedupe distinct distinct-by doall drop drop-last drop-while filter filterv next not-empty "
    "remove rest reverse seq shuffle sort sort-by take take-last take-nth take-while vec"
)
_MAPS_ITEMS = _names("map mapv pmap")
_TESTS_ITEMS = _names("drop-while every? filter filterv keep not-any? not-every? remove some take-while")
_READS_ITEMS = _MAPS_ITEMS | _TESTS_ITEMS
_READS_ITEMS |= _names("avg-by distinct-by group-by mapcat partition-by run! sort-by sum-by")
# The builtins that test their operand, and whether they are true of one that is there.
_PRESENCE = {"some?": True, "boolean": True, "true?": True, "seq": True, "not-empty": True, "false?": True}
_PRESENCE |= {"nil?": False, "not": False, "empty?": False}
_EQUALITY = {"=": "nil?", "not=": "some?"}
_PROBES = _names("coll? list? map? seq? sequential? string? type vector?")
_FOLLOWED = _PICKS_ONE | _KEEPS_ITEMS | _PROBES | {"contains?", "nth", *_PRESENCE, *_EQUALITY}


class Survey:
    """`redefined` holds the names that the source defines more than once, and `unused` those never read."""

    def __init__(
        self,
        source: Source,
        exports: Mapping[str, Any],
        redefined: Collection[str] = (),
        unused: Collection[str] = (),
    ) -> None:
        self.found = Findings()
        self._source = source
        self._exports = exports
        self._redefined = redefined
        self._unused = unused
        self._region = self.found.top
        self._slots: dict[int, Any] = {}
        self._settled: dict[str, Any] = {}
        self._made: dict[Lambda, Made] = {}
        self._guards: tuple[Guard, ...] = ()
        self._is_conditional = False

    def value(self, node: Node) -> Any:
        return _VISITS.get(type(node), Survey._other)(self, node)

    def _other(self, node: Node) -> Any:
        return self._op(node) if isinstance(node, nodes.Op) else UNKNOWN

    def use(self, known: Any) -> Any:
        """The program counts on this value. Binding it to a name does not: it may yet be tested."""
        if type(known) is ResultPart and known.route and len(self._guards) < _MOST_GUARDS:
            self.found.fields.append(
                known._replace(guards=known.guards + self._guards) if self._guards else known
            )
        elif type(known) is Many:
            self.use(known.item)
        return known

    def _test(self, known: Any) -> list[Guard]:
        """What holds of the results where this value is true."""
        if type(known) is ResultPart:
            self.found.tested.add((known.tool, known.route))
            return [Guard(known, True)]
        return [known] if type(known) is Guard else []

    def _const(self, node: nodes.Const) -> Any:
        return self._function(node.value.template, []) if self._is_ours(node) else node.value

    def _is_ours(self, node: Node) -> bool:
        if type(node) is not nodes.Const or type(node.value) is not Closure:
            return False
        source, _, _ = node.value.template.site
        return source is self._source and not node.value.captured

    def _local(self, node: nodes.Local) -> Any:
        return self._slots.get(node.slot, UNKNOWN)

    def _local_field(self, node: nodes.Field) -> Any:
        operation: Any = node.operation
        return self._field_of(self._slots.get(node.slot), operation.subject, node.site)

    def _block(self, node: nodes.Block) -> Any:
        for slot, step in node.steps:
            known = self.value(step)
            if known is NEVER:
                return NEVER
            if slot is not None:
                self._slots[slot] = known
        return self.value(node.result)

    def _cond(self, node: nodes.Cond) -> Any:
        guards = self._guards
        was_conditional = self._is_conditional
        results = []
        for test, result in [*node.clauses, (nodes.Const(True), node.otherwise)]:
            known = self.value(test)
            if known is None or known is False:
                continue
            is_certain = type(known) in SCALARS or type(known) is Keyword
            self._is_conditional |= not is_certain
            holding = self._test(known)
            before = self._guards
            self._assume(holding)
            results.append(self.value(result))
            self._guards = before
            if is_certain:
                break
            self._assume([Guard(guard.part, not guard.is_present) for guard in holding])
        return self._either(results, guards, was_conditional)

    def _either(self, results: list[Any], guards: tuple[Guard, ...], was_conditional: bool) -> Any:
        """What a choice gives. If a branch ends the program, what follows runs only on a condition."""
        going_on = [result for result in results if result is not NEVER]
        given = [result for result in going_on if result is not None]
        is_followed = len(going_on) == 1 or (len(given) == 1 and type(given[0]) is ResultPart)
        if not is_followed:
            for result in given:
                self.use(result)
        self._guards = guards
        if len(going_on) == len(results):
            self._is_conditional = was_conditional
        if not going_on:
            return NEVER
        return (given or going_on)[0] if is_followed else UNKNOWN

    def _assume(self, guards: list[Guard]) -> None:
        self._guards = (*self._guards, *guards)[:_MOST_GUARDS]

    def _logic(self, node: nodes.Logic) -> Any:
        guards = self._guards
        was_conditional = self._is_conditional
        result = UNKNOWN
        for operand in node.operands:
            known = self.value(operand)
            if type(known) in SCALARS and (known is not None and known is not False) is node.stops_at:
                break
            holding = self._test(known)
            self._assume([Guard(guard.part, guard.is_present != node.stops_at) for guard in holding])
            self._is_conditional = True
        else:
            last = self.value(node.last)
            if node.stops_at:
                self._test(last)  # a fallback may never be needed
            elif type(last) in (ResultPart, Guard):
                result = last
        self._guards = guards
        self._is_conditional = was_conditional
        return result

    def _loop(self, node: nodes.Loop) -> Any:
        for slot in recurring(node.body):
            self._slots[slot] = UNKNOWN
        self.use(self.value(node.body))
        return UNKNOWN

    def _recur(self, node: nodes.Recur) -> Any:
        self._used(node.values)
        return UNKNOWN

    def _turn(self, node: nodes.Each) -> Any:
        """What the body of a loop over a collection gives."""
        items = self.use(self.value(node.items))
        self._slots[node.slot] = _item_of(items)
        if isinstance(node, nodes.FoldLoop) and type(node.result) is nodes.Local:
            self._slots[node.result.slot] = UNKNOWN
        return UNKNOWN if _is_empty(items) else self.value(node.body)

    def _map_loop(self, node: nodes.MapLoop) -> Any:
        known = self._turn(node)
        return Many(known) if type(known) is ResultPart else UNKNOWN

    def _filter_loop(self, node: nodes.FilterLoop) -> Any:
        self._test(self._turn(node))
        return Many(self._slots[node.slot])

    def _fold_loop(self, node: nodes.FoldLoop) -> Any:
        known = self._turn(node)
        if type(node) is nodes.ReduceLoop:
            self.use(known)
        if type(node.result) is nodes.Local:
            self._slots[node.result.slot] = UNKNOWN
        return UNKNOWN

    def _try(self, node: nodes.Try) -> Any:
        self._slots[node.slot] = UNKNOWN
        if node.exits_too:  # for a `finally`, which catches nothing
            self.use(self.value(node.body))
        else:
            self.found.may_catch = True
            self.use(self._within(Region(), node.body))
        return UNKNOWN

    def _record(self, node: nodes.ConstantKeyMap) -> Any:
        return {key: self.use(self.value(value)) for key, value in node.entries}

    def _used(self, operands: list[Node]) -> list[Any]:
        return [self.use(self.value(operand)) for operand in operands]

    def _invoke(self, node: nodes.Invoke) -> Any:
        callee = self.value(node.function)
        arguments = self._used(node.arguments)
        if type(callee) is not Made and any(type(argument) in (Made, Defined) for argument in arguments):
            self.found.may_catch = True  # as `(safely #(...))` does, wherever that was defined
        return self._call(callee, arguments, node.site)

    def _call(self, callee: Any, arguments: list[Any], site: Site, through: str = "") -> Any:
        if type(callee) is ToolCaller:
            return self._tool(callee.name, arguments, site)
        if type(callee) is Keyword and len(arguments) == 1:
            return self._field_of(arguments[0], callee, site)
        self._region.calls.append(Invocation(callee, len(arguments), site, through))
        return callee.gives if type(callee) is Made and type(callee.gives) in (ResultPart, Many) else UNKNOWN

    def _tool(self, name: str, arguments: list[Any], site: Site) -> Any:
        keys = arguments[::2]
        if len(arguments) == 1:
            given = {} if arguments[0] is None else arguments[0]
        elif len(arguments) % 2 == 0 and all(type(key) is Keyword for key in keys):
            given = dict(zip(keys, arguments[1::2]))
        else:
            given = arguments if type(keys[0]) in SCALARS else UNKNOWN
        self._region.tools.append(ToolUse(name, given, site))
        return ResultPart(name)

    def _function(self, template: Lambda, captured: list[Any], item: Any = UNKNOWN) -> Made:
        """Survey a function where it is made. `item` is its argument, if that is known."""
        if template not in self._made:
            region = Region()
            outer = self._slots
            self._slots = dict(zip(range(-len(captured), 0), captured))
            if not template.variadic:
                self._slots[1] = item
            gives = self._within(region, template.body)
            self._slots = outer
            self._made[template] = Made(Closure(template, ()), [region], gives)
        return self._made[template]

    def _within(self, region: Region, body: Node) -> Any:
        outer = self._region
        was_conditional = self._is_conditional
        self._region = region
        self.found.regions.append(region)
        known = self.value(body)
        self._region = outer
        self._is_conditional = was_conditional
        return known

    def _op(self, node: nodes.Op) -> Any:
        operation = node.operation
        if isinstance(operation, Builtin):
            return self._builtin(operation, node)
        if type(operation) is primitives.NamedTool:
            return self._tool(operation.name, self._used(node.arguments), node.site)
        if type(operation) is primitives.Data:
            if operation.is_tested:
                self.found.tested_data.add(operation.name)
            self._region.data.append(DataUse(operation.name, node.site, self._is_conditional))
            return UNKNOWN
        if self._unused and operation.role is Role.DEFINE and operation.subject in self._unused:
            (defined,) = node.arguments
            if type(defined) is nodes.Const:  # a function there is never reached
                return UNKNOWN
        if operation.role is Role.FINISH:
            return self._finish(operation.subject, node)
        return self._primitive(operation, [self.value(operand) for operand in node.arguments], node.site)

    def _primitive(self, operation: nodes.Primitive, operands: list[Any], site: Site) -> Any:
        subject = operation.subject
        match operation.role:
            case Role.FIELD:
                return self._field(subject, operands, site)
            case Role.ELEMENT:
                return _item_of(self.use(operands[0]))
            case Role.CLOSURE:
                return self._function(subject, operands)
            case Role.DEFINITION:
                return self._settled.get(subject, Defined(subject))
            case Role.DEFINE:
                self._define(subject, operands[0])
                return UNKNOWN
            case Role.EXPORT:
                return self._exports[subject].value if subject in self._exports else UNKNOWN
        if operation is primitives.NEW_BOX:
            return Box()
        if operation is primitives.UNBOX:
            return operands[0]
        if operation is primitives.FILL_BOX and type(operands[0]) is Box:
            operands[0].content = operands[1]
        elif operation is primitives.OVERLOADS and all(type(arity) is Made for arity in operands):
            closures = tuple(arity.function for arity in operands)
            return Made(Overloads(closures), [region for arity in operands for region in arity.regions])
        for operand in operands:
            self.use(operand)
        if operation is primitives.VECTOR and operands:  # `for` goes on to fill an empty one
            return operands
        return NEVER if operation.role is Role.ENDING else UNKNOWN

    def _field_of(self, holder: Any, key: Any, site: Site) -> Any:
        if type(holder) is not ResultPart or len(holder.route) >= _LONGEST_ROUTE:
            return UNKNOWN
        return ResultPart(
            holder.tool, (*holder.route, key), (*holder.sites, site), holder.guards + self._guards
        )

    def _field(self, key: Any, operands: list[Any], site: Site) -> Any:
        holder, *default = operands
        part = self._field_of(holder, key, site)
        if not default:
            return part
        self._test(part)
        return UNKNOWN

    def _define(self, name: str, known: Any) -> None:
        meanings = self.found.definitions.setdefault(name, [])
        meanings[_MOST_MEANINGS:] = [known if len(meanings) < _MOST_MEANINGS else UNKNOWN]
        is_certain = self._region is self.found.top and not self._is_conditional
        if is_certain and name not in self._redefined:
            self._settled[name] = known
        else:
            self.use(known)

    def _finish(self, builtin: Builtin, node: nodes.Op) -> Any:
        """A builtin such as `sort-by`, whose function has become a loop."""
        loop: Any = node.arguments[0]
        known = self._turn(loop)
        return self._over_items(builtin.name, self._slots[loop.slot], known)

    def _over_items(self, name: str, item: Any, known: Any) -> Any:
        """What a builtin gives, if its function gives `known` for each item."""
        if name in _MAPS_ITEMS:
            return Many(known) if type(known) is ResultPart else UNKNOWN
        if name in _TESTS_ITEMS:
            self._test(known)
        else:
            self.use(known)
        return Many(item) if name in _KEEPS_ITEMS else UNKNOWN

    def _builtin(self, builtin: Builtin, node: nodes.Op) -> Any:
        name = builtin.name
        count = len(node.arguments)
        if not takes(builtin, count):
            self._region.calls.append(Invocation(builtin, count, node.site))
            self._used(node.arguments)
            return UNKNOWN
        if name in _READS_ITEMS and count == 2:
            return self._with_function(name, node)
        if name not in _FOLLOWED and not called_operands(builtin, count):
            self._used(node.arguments)
            return UNKNOWN
        operands = [self.value(operand) for operand in node.arguments]
        if name in _PRESENCE and count == 1:
            return self._presence(name, operands[0])
        if name in _EQUALITY and count == 2 and any(operand is None for operand in operands):
            first, second = operands
            return self._presence(_EQUALITY[name], second if first is None else first)
        if name == "contains?" and type(operands[1]) in (str, Keyword):
            return self._presence("some?", self._field_of(operands[0], operands[1], node.site))
        for operand in operands:
            if name in _PROBES and type(operand) is ResultPart:
                self.found.probed.add((operand.tool, operand.route))
                self._test(operand)
            self.use(operand)
        if not any(map(_is_empty, operands[-1:])):
            for position, given in called_operands(builtin, count).items():
                if type(operands[position]) not in SCALARS:
                    self._region.calls.append(Invocation(operands[position], given, node.site, name))
        if (name in _PICKS_ONE and count == 1) or (name == "nth" and count == 2):
            return _item_of(operands[0])
        return Many(_item_of(operands[-1])) if name in _KEEPS_ITEMS and operands else UNKNOWN

    def _presence(self, name: str, known: Any) -> Any:
        holding = self._test(known)
        if name in _KEEPS_ITEMS:
            return known if type(known) in (ResultPart, Many) else UNKNOWN
        if name == "not" and type(known) in SCALARS:
            return known is None or known is False
        for guard in holding:
            return Guard(guard.part, guard.is_present == _PRESENCE[name])
        return UNKNOWN

    def _with_function(self, name: str, node: nodes.Op) -> Any:
        """A builtin that calls its first operand with each item of its second."""
        function, collection = node.arguments
        items = self.use(self.value(collection))
        item = _item_of(items)
        if isinstance(function, nodes.Const) and self._is_ours(function):
            callee = self._function(function.value.template, [], item)
        elif isinstance(function, nodes.Op) and getattr(function.operation, "role", None) is Role.CLOSURE:
            operation: Any = function.operation
            captured = [self.value(operand) for operand in function.arguments]
            callee = self._function(operation.subject, captured, item)
        else:
            callee = self.value(function)
        if isinstance(callee, Builtin) and (callee.name in _PRESENCE or callee.name == "identity"):
            self._test(item)  # as in (remove nil? ...)
        is_called = not _is_empty(items) and type(callee) not in SCALARS
        known = self._call(callee, [item], node.site, name) if is_called else UNKNOWN
        return self._over_items(name, item, known)


def _item_of(items: Any) -> Any:
    if type(items) is ResultPart and len(items.route) < _LONGEST_ROUTE:
        return ResultPart(items.tool, (*items.route, ITEM), (*items.sites, None), items.guards)
    return items.item if type(items) is Many else UNKNOWN


def _is_empty(items: Any) -> bool:
    return items is None or (type(items) in (list, dict, str) and not items)


_VISITS: dict[type, Callable[[Survey, Any], Any]] = {
    nodes.Const: Survey._const,
    nodes.Local: Survey._local,
    Boxed: Survey._local,
    nodes.Block: Survey._block,
    nodes.Cond: Survey._cond,
    nodes.Logic: Survey._logic,
    nodes.Loop: Survey._loop,
    nodes.Recur: Survey._recur,
    nodes.MapLoop: Survey._map_loop,
    nodes.FilterLoop: Survey._filter_loop,
    nodes.FoldLoop: Survey._fold_loop,
    nodes.ReduceLoop: Survey._fold_loop,
    nodes.Try: Survey._try,
    nodes.ConstantKeyMap: Survey._record,
    nodes.Invoke: Survey._invoke,
    nodes.Op: Survey._op,
    nodes.Unary: Survey._op,
    nodes.Binary: Survey._op,
    nodes.Field: Survey._local_field,
}
