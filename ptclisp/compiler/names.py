"""What a name means when it is not a local."""

from collections.abc import Collection, Iterable
from typing import Any

from ..errors import LispError
from ..hints import did_you_mean, left_out
from ..library import BUILTINS
from ..library.classes import all_classes, find_member, short_name
from ..library.declare import CONSTANTS, SPECIAL_FORMS
from ..library.exceptions import find_constructor
from ..runtime.tools import ToolCaller
from ..syntax.reader import ListForm, Name
from ..values.types import ABSENT
from . import primitives, suggestions
from .builder import NodeBuilder
from .nodes import FAULTY, Const, Node, Primitive, Role
from .origins import Meaning

_HISTORY = {"*1": 0, "*2": 1, "*3": 2}
# Namespaces whose functions may also be written bare, by each of their spellings.
_CLOJURE = {
    **dict.fromkeys(("clojure.core", "core", "regex", "clojure.repl", "clojure.pprint"), "core"),
    **dict.fromkeys(("clojure.string", "str", "string"), "str"),
    **dict.fromkeys(("clojure.set", "set"), "set"),
    **dict.fromkeys(("clojure.walk", "walk"), "walk"),
    **dict.fromkeys(("clojure.data.json", "cheshire.core", "json"), "json"),
    **dict.fromkeys(("clojure.data.csv", "csv"), "csv"),
    **dict.fromkeys(("clojure.math", "math"), "Math"),
}
_JAVA = {"Boolean", "Character", "Double", "Duration", "Float", "Instant", "Integer", "LocalDate", "Long"}
_JAVA |= {"Math", "String", "System"}
RESERVED_NAMESPACES = {"data", "tool", *_CLOJURE.keys() - {"csv", "math"}, *_JAVA}
DEFINING = {"def", "defn", "defn-", "defonce"}


def defined_name(form: Any) -> str | None:
    """The name that a top-level form defines."""
    defines = type(form) is ListForm and len(form) > 1 and type(form[0]) is Name and form[0].text in DEFINING
    return form[1].text if defines and type(form[1]) is Name else None


def _top_level_names(forms: list[Any]) -> set[str]:
    names = set()
    pending = list(forms)
    while pending:
        if name := defined_name(form := pending.pop()):
            names.add(name)
        elif type(form) is ListForm and form and type(form[0]) is Name and form[0].text == "do":
            pending += form
    return names


class Names:
    """The names of a program: its definitions, the exports of a bundle, data, tools and builtins."""

    # The tools and data keys that the program is going to get, where those are known.
    offered: tuple[Collection[str], Collection[str]] = (), ()

    def __init__(self, exports: dict[str, Any], defined: Collection[str], forms: list[Any]) -> None:
        self.exports = exports
        self.earlier = defined
        self.defined: set[str] = set()
        self.redefined: set[str] = set()
        # The definitions that some form reads, each with the operation that does.
        self.read: dict[str, Primitive] = {}
        # Those of them that are named before their `def`, and so may be read before it has run.
        self.read_early: set[str] = set()
        # The names of which a problem has been told already.
        self.excused: set[str] = set()
        # A function may use a name that the program defines further down.
        self.announced = _top_level_names(forms) if forms else set()
        # Every name that may mean something other than a builtin or special form, locals among them.
        self.taken = {*defined, *self.announced}
        # A component's own, by which it may name its definitions too.
        self.namespace = ""
        self.aliases: dict[str, str] = {}
        self.referred: dict[str, str] = {}
        self.used: set[str] = set()
        # In the order of their use. What a name means can change from one form to the next.
        self.meanings: list[Meaning] = []
        self.tools: dict[str, Name] = {}
        self.data_keys: dict[str, Name] = {}

    def leaves_alone(self, text: str) -> bool:
        """Whether no alias or component can give this name with a `/` in it a meaning of its own."""
        return not self.aliases and not self.namespace and text not in self.exports

    def hides(self, text: str) -> bool:
        """Whether a definition has taken the name of this special form."""
        return text in self.defined or text in self.earlier

    def announce(self, text: str) -> None:
        self.announced.add(text)
        self.taken.add(text)

    def refer(self, text: str, ref: str) -> None:
        self.referred[text] = ref
        self.taken.add(text)

    def define(self, an: NodeBuilder, name: Name) -> None:
        self.announce(name.text)
        if name.text in self.defined:
            self.redefined.add(name.text)
        self.defined.add(name.text)

    def excuse(self, text: str) -> None:
        self.excused.add(text)

    def own(self, an: NodeBuilder, name: Name) -> Node | None:
        text = name.text
        if text in self.defined or text in self.earlier or (text in self.announced and an.scope.parent):
            self.meanings.append((text, None))
            if text not in self.defined:
                self.read_early.add(text)
            if text not in self.read:
                self.read[text] = primitives.definition(text, BUILTINS.get(text, ABSENT))
            return an.op(self.read[text], at=name)
        return an.op(primitives.history(_HISTORY[text])) if text in _HISTORY else None

    def find_constants(self, definitions: dict[str, Node]) -> None:
        """Given what the top level defines, in a program whose names no later one can change."""
        for name, node in definitions.items():
            is_certain = name not in self.redefined and name not in self.read_early
            if is_certain and name in self.read and type(node) is Const:
                primitives.make_constant(self.read[name], node.value)

    def export(self, an: NodeBuilder, name: Name, ref: str) -> Node:
        self.used.add(ref)

        def read(rt: Any) -> Any:
            # By name, so that a session's functions follow a bundle that is reloaded.
            if rt.bundle is None or ref not in rt.bundle.exports:
                raise LispError("unbound_var", f"{ref} is not loaded any more.")
            return rt.bundle.exports[ref].value

        return an.op(Primitive(read, role=Role.EXPORT, subject=ref), at=name)

    def resolve(self, an: NodeBuilder, name: Name, call: ListForm | None) -> Node:
        if node := self.own(an, name):
            return node
        text = self.referred.get(name.text, name.text)
        space, _, member = text.partition("/")
        if space in self.aliases and member:
            space = self.aliases[space]
            text = f"{space}/{member}"
        if text != name.text:
            self.meanings.append((name.text, text))
        if text in self.exports:
            return self.export(an, name, text)
        if text in BUILTINS or text in CONSTANTS:
            return Const(BUILTINS.get(text) or CONSTANTS[text])
        if space == "data" and member:
            self.data_keys.setdefault(member, name)
            return an.op(primitives.Data(member), at=name)
        if space == "tool" and member:
            self.tools.setdefault(member, name)
            return Const(ToolCaller(member))
        short = ""
        if member:
            short = _CLOJURE.get(space) or short_name(space)
            for spelling in (f"{short}/{member}", member if space in _CLOJURE else ""):
                if spelling in BUILTINS or spelling in CONSTANTS:
                    return Const(BUILTINS.get(spelling) or CONSTANTS[spelling])
        found = find_constructor(text) or find_member(text)
        if found is not ABSENT:
            return Const(found)
        if name.text in self.excused or (member and space in self.excused):
            return FAULTY
        raise self.unknown(an, name, text, short, call)

    def candidates(self) -> Iterable[str]:
        return [*self.defined, *self.earlier]

    def unknown(self, an: NodeBuilder, name: Name, text: str, space: str, call: ListForm | None) -> LispError:
        if text[0] == "%":
            return an.error("invalid_placeholder", f"{text} has a meaning only inside #(...).", name)
        if text == "_":
            return an.error("unbound_var", "_ stands for a value that is not used. Give it a name.", name)
        if text in SPECIAL_FORMS:
            message = f"{text} is a special form, not a value. Wrap it in a function, as in #({text} %1 %2)."
            return an.error("invalid_form", message, name)
        if text in self.announced:
            return an.error("unbound_var", f"{text} is used before its definition. Move that up.", name)
        # For a bare name, `Month/of` would be a poor guess.
        known = suggestions.library(self.exports, with_classes="/" in text or "." in text)
        advice = left_out(text) or left_out(text.removeprefix("clojure.core/"))
        if space:
            reason, message = _not_in_namespace(text, space, known, call, advice)
        elif text[0] == ".":
            reason = "unsupported_method"
            message = f"The method {text} is not supported.{advice or suggestions.similar_method(text, call)}"
        else:
            reason = "unbound_var"
            message = f"{text} is not defined.{self._advice_for_bare(an, text, known, call, advice)}"
        error = an.error(reason, message, name)
        error.unknown_name = text[:200]
        return error

    def _advice_for_bare(
        self, an: NodeBuilder, text: str, known: dict[str, Any], call: ListForm | None, advice: str
    ) -> str:
        fitting = suggestions.fitting(known, call)
        tools, data = self.offered
        offered = [f"tool/{tool}" for tool in tools] + [f"data/{key}" for key in data if call is None]
        ending = f"/{text}".replace("_", "-")
        for other in [*offered, *fitting]:
            if other.replace("_", "-").endswith(ending):
                return f" Did you mean {other}?"
        own = [*an.scope.visible(), *self.candidates()]
        return advice or did_you_mean(text, [*own, *suggestions.fitting_special_forms(call), *fitting])

    def has_namespace(self, space: str) -> bool:
        return space in _CLOJURE or any(ref.startswith(f"{space}/") for ref in self.exports)


def _not_in_namespace(
    text: str, space: str, known: dict[str, Any], call: ListForm | None, advice: str
) -> tuple[str, str]:
    """The reason and the message for a name with a `/` in it."""
    member = text.partition("/")[2]
    fitting = suggestions.fitting(known, call)
    members = sorted(other for other in known if other.startswith(f"{space}/"))
    if members:
        advice = advice or did_you_mean(f"{space}/{member}", sorted(set(members).intersection(fitting)))
        advice = advice or f" It has {', '.join(members[:40])}."
        is_java = space in _JAVA or space in all_classes()
        reason = "unsupported_java_member" if is_java else "invalid_form"
        return reason, f"{space} has no public {member}.{advice}"
    if space == "core":
        return "unbound_var", f"{text} is not defined.{advice or did_you_mean(member, fitting)}"
    having = [other.partition("/")[0] for other in fitting if other.endswith(f"/{member}")]
    advice = advice or did_you_mean(space, ["data", "tool", *having]) or did_you_mean(text, fitting)
    return "invalid_form", f"There is no namespace {space}.{advice}"
