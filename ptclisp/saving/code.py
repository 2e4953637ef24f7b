"""The saved form of a function's code: its forms in the source, and what their names meant there.

Loading compiles them again, so nothing of the compiler's is in the text, and errors keep their places.
"""

from collections.abc import Sequence
from decimal import Decimal
from time import thread_time
from typing import Any

from ..compiler.analyzer import Analyzer
from ..compiler.builder import NodeBuilder
from ..compiler.forms.functions import FIRST_PLACEHOLDER, function
from ..compiler.functions import Closure
from ..compiler.names import Names
from ..compiler.nodes import Const, Node
from ..compiler.origins import Origin
from ..errors import Source
from ..runtime.budgets import Runtime
from ..syntax.reader import Form, ListForm, MapForm, Name, RegexForm, SetForm, ShortFn, VectorForm, read
from ..values.types import Keyword, Value
from .kinds import NOT_VALUES, Loading, SavedForm, Saving, UnfitPart, loads, saves

_AnyForm = ListForm | VectorForm | MapForm | SetForm | ShortFn | Name | RegexForm
_Written = _AnyForm | Keyword | Decimal | str | int | float | bool | None
# What a form and a node take in memory, roughly.
_FORM_BYTES = 100


class LoadedSource:
    """A source, and its bracketed forms by their offsets."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.forms: dict[int, Form] = {}
        pending = read(source.text, source.name)
        for form in pending:
            if isinstance(form, Form):
                pending += form
                if _is_as_written(form):
                    self.forms[form.at] = form

    def checked(self, offset: int) -> int:
        if not 0 <= offset <= len(self.source.text):
            raise UnfitPart("is outside its source")
        return offset


class FunctionCode:
    """One arity, with the names of the locals that it takes from around it."""

    def __init__(self, origin: Origin, name: str, doc: str, captured: list[str]) -> None:
        self.origin = origin
        self.name = name
        self.doc = doc
        self.captured = captured


class ClosureMaker:
    """Loaded code. Running `node` only puts the captured values with it."""

    def __init__(self, node: Node, captures: int, frame_size: int) -> None:
        self.node = node
        self.captures = captures
        self.padding = (None,) * (frame_size - 1 - captures)

    def closure(self, rt: Runtime, captured: Sequence[Value]) -> Closure:
        if len(captured) != self.captures:
            raise UnfitPart("has the wrong number of parts")
        return self.node.run([rt, *captured, *self.padding])


NOT_VALUES.update(
    [LoadedSource, ClosureMaker, ListForm, VectorForm, MapForm, SetForm, ShortFn, Name, RegexForm]
)

saves(Source)(lambda saving, source: SavedForm("source", [source.name, source.text]))


@loads("source")
def _source(loading: Loading, name: str, text: str) -> LoadedSource:
    _count_forms(loading, len(text) // 4)
    loading.rt.check_time()
    return LoadedSource(Source(name, text))


def _count_forms(loading: Loading, count: int) -> None:
    """Code is no value, so measuring memory does not find it."""
    loading.compiled_nodes += count
    loading.rt.reserve(count * _FORM_BYTES)
    if loading.compiled_nodes * _FORM_BYTES > loading.rt.limits.memory_bytes:
        raise UnfitPart("is more code than fits in the memory limit")


def _is_as_written(form: Form) -> bool:
    """Forms that the compiler put together, as `->` does, have no text of their own."""
    return getattr(form, "end", form.at) > form.at


def _saved(source: Source, form: Any) -> Any:
    if isinstance(form, Name):
        return SavedForm(
            "regex-form" if type(form) is RegexForm else "name-form", [source, form.at, form.text]
        )
    if not isinstance(form, Form):
        return form
    if _is_as_written(form):
        return SavedForm("form", [source, form.at])
    parts = [_saved(source, part) for part in form]
    return SavedForm("list-form" if type(form) is ListForm else "vector-form", [source, form.at, *parts])


@loads("form")
def _form(loading: Loading, source: LoadedSource, offset: int) -> Form:
    if offset not in source.forms:
        raise UnfitPart("is not at a bracket of its source")
    return source.forms[offset]


@loads("name-form")
def _name_form(loading: Loading, source: LoadedSource, offset: int, text: str) -> Name:
    if not text:
        raise UnfitPart("is empty")
    if text == FIRST_PLACEHOLDER.text and offset == FIRST_PLACEHOLDER.at:
        return FIRST_PLACEHOLDER
    return Name(text, source.checked(offset))


@loads("regex-form")
def _regex_form(loading: Loading, source: LoadedSource, offset: int, text: str) -> RegexForm:
    return RegexForm(text, source.checked(offset))


@loads("list-form")
def _list_form(loading: Loading, source: LoadedSource, offset: int, *parts: _Written) -> Form:
    return _put_together(loading, ListForm(parts), source.checked(offset))


@loads("vector-form")
def _vector_form(loading: Loading, source: LoadedSource, offset: int, *parts: _Written) -> Form:
    return _put_together(loading, VectorForm(parts), source.checked(offset))


def _put_together(loading: Loading, form: Form, offset: int) -> Form:
    form.at = form.end = offset
    # Entries can share their parts, and so spell a form of any size in a few lines.
    size = 1 + sum(_size(loading, part) for part in form)
    if size > loading.limits.source_bytes:
        raise UnfitPart("is longer than a program may be")
    loading.form_sizes[id(form)] = size
    return form


def _size(loading: Loading, form: Any) -> int:
    if not isinstance(form, Form):
        return 1
    return loading.form_sizes.get(id(form)) or (form.end - form.at) // 2


@saves(FunctionCode)
def _save_code(saving: Saving, code: FunctionCode) -> SavedForm:
    origin = code.origin
    source, offset, _ = origin.site
    params = origin.params
    if not isinstance(params, Form):
        params = VectorForm(params)
        params.at = offset
    meanings = [part for meaning in dict(origin.meanings).items() for part in meaning]
    forms = [_saved(source, form) for form in [params, *origin.body]]
    return SavedForm("code", [source, code.name, code.doc, code.captured, meanings, *forms])


class _SavedNames(Names):
    """Names mean what they did where the function was written."""

    def __init__(self, bundle: Any, meanings: dict[str, str | None]) -> None:
        defined = {text for text, ref in meanings.items() if ref is None}
        super().__init__(bundle.exports if bundle else {}, defined, [])
        self.components = bundle.definitions if bundle else {}
        for text, ref in meanings.items():
            if ref is not None:
                self.refer(text, ref)

    def hides(self, text: str) -> bool:
        return super().hides(text) or self.referred.get(text) in self.components

    def own(self, an: NodeBuilder, name: Name) -> Node | None:
        # A function that a component made calls that component's private ones.
        export = self.components.get(self.referred.get(name.text))
        if export is None or export.public:
            return super().own(an, name)
        self.meanings.append((name.text, export.ref))
        return Const(export.value)


@loads("code")
def _code(
    loading: Loading,
    source: LoadedSource,
    name: str,
    doc: str,
    captured: list,
    meanings: list,
    params: VectorForm,
    *body: _Written,
) -> ClosureMaker:
    pairs = list(zip(meanings[::2], meanings[1::2]))
    texts = [*captured, *meanings[::2], *(ref for _, ref in pairs if ref is not None)]
    if not all(type(text) is str and text for text in texts):
        raise UnfitPart("has a name that is not text")
    loading.rt.charge(len(texts))
    an = Analyzer(source.source, _SavedNames(loading.bundle, dict(pairs)), loading.limits, thread_time())
    for text in captured:
        an.scope.bind(text, an.scope.local())
    whole = _put_together(loading, ListForm([Name("fn", params.at), params, *body]), params.at)
    an.at = whole.at
    node = function(an, whole, name, whole[1:], doc)  # type: ignore[arg-type]
    del loading.form_sizes[id(whole)]
    if an.problems:
        raise an.problems[0]
    _count_forms(loading, an.count)
    loading.rt.reserve(loading.limits.memory_bytes - an.regex_room)
    loading.rt.check_time()
    return ClosureMaker(node, len(captured), an.scope.size)
