"""The way on that an error offers: for a name that is not found, or an option that is missing."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# It holds for the whole process, since a command's threads have the same reader as the command.
_on_command_line = False

_NO_STATE = "Keep a value that changes in an atom, or carry it through reduce or loop/recur."
_NO_MACROS = "There are no macros, types or protocols: write a function with defn, and use maps for records."
_NO_EVAL = "Text cannot be run as code: use json/parse-string, parse-long or parse-double to read data."
_NO_IO = "Programs reach files and the network only through tools: call (tool/name {...}) or read data/name."
_NO_THREADS = "Use pmap or pcalls to run tool calls side by side."

_LEFT_OUT = {
    name: advice
    for names, advice in {
        "catch finally": "It belongs at the end of a try, as in (try (f x) (catch Exception e nil)).",
        "ref agent set! binding add-watch set-validator!": _NO_STATE,
        "defmacro defprotocol defrecord deftype reify gensym": _NO_MACROS,
        "eval read-string load-string resolve": _NO_EVAL,
        "slurp spit read-line line-seq java.io.File. sh": _NO_IO,
        "future promise deliver Thread/sleep": _NO_THREADS,
        ".getClass": "Write (class e) for an exception, and (type x) for any other value.",
        "derive isa? prefer-method": "A method of a defmulti is chosen by equality alone.",
        "meta with-meta vary-meta": "Values carry no metadata: keep it in the map itself.",
        "time": "Write the expression itself; let keeps a value for later forms.",
        "SimpleDateFormat. java.text.SimpleDateFormat. Calendar/getInstance": (
            "Use LocalDate and its kin, with DateTimeFormatter/ofPattern."
        ),
        "NumberFormat/getCurrencyInstance java.text.NumberFormat/getCurrencyInstance": (
            'Write (format "$%,.2f" amount), or use DecimalFormat.'
        ),
        "ArrayList. java.util.ArrayList. HashMap. java.util.HashMap.": _NO_STATE,
        "len length size": "Write (count x).",
        "lambda": "Write (fn [x] ...).",
        "None null": "Write nil.",
        "True False": "Write true or false.",
        "!=": "Write (not= a b).",
        "data": "Read one value at a time, as data/name.",
    }.items()
    for name in names.split()
}


def left_out(name: str) -> str:
    """What to write in place of a form that the language leaves out, after a space; or nothing."""
    return f" {_LEFT_OUT[name]}" if name in _LEFT_OUT else ""


def did_you_mean(word: str, choices: Iterable[str], likeness: float = 0.7) -> str:
    from difflib import get_close_matches

    def plain(text: str) -> str:
        return text[:80].lower().replace("_", "-")

    spelled = {plain(choice): choice for choice in choices}
    # A shared namespace makes any two names look alike, so it is left out of the comparison.
    prefix = plain(word[: word.rfind("/") + 1])
    if prefix and all(choice.startswith(prefix) for choice in spelled):
        spelled = {choice.removeprefix(prefix): value for choice, value in spelled.items()}
        word = word[len(prefix) :]
    close = get_close_matches(plain(word), spelled, n=1, cutoff=likeness)
    return f" Did you mean {spelled[close[0]]}?" if close else ""


def one_of(word: str, choices: Iterable[str], label: str) -> str:
    """The nearest choice if there is one, and otherwise the first few of them all."""
    names = sorted(choices)
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return did_you_mean(word, names) or f" {label}: {listed or 'none'}."


def for_caller(*, python: str, command: str) -> str:
    """The words that fit whoever will read them: a keyword argument, or a command's flag."""
    return command if _on_command_line else python


@contextmanager
def on_command_line() -> Iterator[None]:
    global _on_command_line
    before = _on_command_line
    _on_command_line = True
    try:
        yield
    finally:
        _on_command_line = before
