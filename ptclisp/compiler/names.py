"""What a name means when it is not a local."""

from collections.abc import Collection, Iterable
from typing import Any

from ..errors import LispError
from ..hints import did_you_mean, left_out
from ..library import BUILTINS
from ..library.classes import all_classes, all_members, find_member, short_name
from ..library.declare import CONSTANTS, SPECIAL_FORMS
from ..library.exceptions import find_constructor
from ..runtime.tools import ToolCaller
from ..syntax.reader import ListForm, Name
from ..values.types import ABSENT
from . import primitives
from .builder import NodeBuilder
from .nodes import Const, Node, Primitive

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
        # A function may use a name that the program defines further down.
        self.announced = _top_level_names(forms) if forms else set()
        # Every name that may mean something other than a builtin or special form, locals among them.
        self.taken = {*defined, *self.announced}
        self.aliases: dict[str, str] = {}
        self.referred: dict[str, str] = {}
        self.used: set[str] = set()
        self.tools: dict[str, Name] = {}
        self.data_keys: dict[str, Name] = {}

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
        self.defined.add(name.text)

    def own(self, an: NodeBuilder, name: Name) -> Node | None:
        text = name.text
        if text in self.defined or text in self.earlier or (text in self.announced and an.scope.parent):
            return an.op(primitives.definition(text, BUILTINS.get(text, ABSENT)), at=name)
        return an.op(primitives.history(_HISTORY[text])) if text in _HISTORY else None

    def export(self, an: NodeBuilder, name: Name, ref: str) -> Node:
        self.used.add(ref)

        def read(rt: Any) -> Any:
            # By name, so that a session's functions follow a bundle that is reloaded.
            if rt.bundle is None or ref not in rt.bundle.exports:
                raise LispError("unbound_var", f"{ref} is not loaded any more.")
            return rt.bundle.exports[ref].value

        return an.op(Primitive(read), at=name)

    def resolve(self, an: NodeBuilder, name: Name) -> Node:
        if node := self.own(an, name):
            return node
        text = self.referred.get(name.text, name.text)
        space, _, member = text.partition("/")
        if space in self.aliases and member:
            space = self.aliases[space]
            text = f"{space}/{member}"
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
        short = _CLOJURE.get(space) or short_name(space)
        for spelling in (f"{short}/{member}", member if space in _CLOJURE else ""):
            if spelling in BUILTINS or spelling in CONSTANTS:
                return Const(BUILTINS.get(spelling) or CONSTANTS[spelling])
        found = find_constructor(text) or find_member(text)
        if found is ABSENT:
            raise self.unknown(an, name, text, short if member else "")
        return Const(found)

    def candidates(self) -> Iterable[str]:
        return [*self.defined, *self.earlier]

    def unknown(self, an: NodeBuilder, name: Name, text: str, space: str) -> LispError:
        if text[0] == "%":
            return an.error("invalid_placeholder", f"{text} has a meaning only inside #(...).", name)
        if text == "_":
            return an.error("unbound_var", "_ stands for a value that is not used. Give it a name.", name)
        if text in SPECIAL_FORMS:
            message = f"{text} is a special form, not a value. Wrap it in a function, as in #({text} %1 %2)."
            return an.error("invalid_form", message, name)
        if text in self.announced:
            return an.error("unbound_var", f"{text} is used before its definition. Move that up.", name)
        known = [*BUILTINS, *CONSTANTS, *self.exports]
        if "/" in text or "." in text:  # for a bare name, `Month/of` would be a poor guess
            known += [static for owner in all_classes().values() for static in owner.static_names]
            known += [method for method in all_members() if method.startswith(".")]
        advice = left_out(text) or left_out(text.removeprefix("clojure.core/"))
        if not space:
            qualified = [
                f"{prefix}/{given}"
                for prefix, names in zip(("tool", "data"), self.offered)
                for given in map(str, names)
                if given.replace("_", "-") == text.replace("_", "-")
            ]
            qualified += [other for other in known if other.endswith(f"/{text}")]
            advice = advice or did_you_mean(
                text, [*an.scope.visible(), *self.candidates(), *SPECIAL_FORMS, *known]
            )
            advice = f" Did you mean {qualified[0]}?" if qualified else advice
            if text[0] == ".":
                return an.error("unsupported_method", f"The method {text} is not supported.{advice}", name)
            return an.error("unbound_var", f"{text} is not defined.{advice}", name)
        member = text.partition("/")[2]
        if members := sorted(other for other in known if other.startswith(f"{space}/")):
            advice = (
                advice or did_you_mean(f"{space}/{member}", members) or f" It has {', '.join(members[:40])}."
            )
            is_java = space in _JAVA or space in all_classes()
            reason = "unsupported_java_member" if is_java else "invalid_form"
            return an.error(reason, f"{space} has no public {member}.{advice}", name)
        if space == "core":
            return an.error(
                "unbound_var", f"{text} is not defined.{advice or did_you_mean(member, known)}", name
            )
        spaces = {"data", "tool", *(other.partition("/")[0] for other in known if "/" in other[1:])}
        advice = advice or did_you_mean(space, spaces) or did_you_mean(text, known)
        return an.error("invalid_form", f"There is no namespace {space}.{advice}", name)

    def has_namespace(self, space: str) -> bool:
        return space in _CLOJURE or any(ref.startswith(f"{space}/") for ref in self.exports)
