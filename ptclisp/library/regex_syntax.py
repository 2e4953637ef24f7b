"""Java's regular expressions, in the syntax of the `regex` package."""

import re
from typing import Any

MAX_PATTERN_CHARS = 10_000
# The package writes out counted repeats when it compiles, and cannot be stopped while it does.
MAX_EXPANSION = 50_000

_SPACE = r" \t\n\x0b\f\r"
_WORD = "a-zA-Z0-9_"
_BREAKS = r"\n\r\x85\u2028\u2029"
_CLASSES = {
    "d": "0-9",
    "s": _SPACE,
    "w": _WORD,
    "h": r" \t\xa0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000",
    "v": _BREAKS + r"\x0b\f",
}
_POSIX = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "Punct": r"!-/:-@\[-`{-~",
    "Graph": "!-~",
    "Print": " -~",
    "Blank": r" \t",
    "Cntrl": r"\x00-\x1f\x7f",
    "XDigit": "0-9a-fA-F",
    "Space": _SPACE,
    "ASCII": r"\x00-\x7f",
}
_END = rf"(?=(?:\r\n|[{_BREAKS}])?\Z)"
_ESCAPES = {"z": r"\Z", "Z": _END, "e": r"\x1b", "R": rf"(?:\r\n|[{_CLASSES['v']}])"}
_TOKEN = re.compile(
    r"\\Q(?P<quoted>.*?)(?:\\E|\Z)|\\[pP]\{(?P<property>\w+)\}|\\k<(?P<group>\w+)>|\\x\{(?P<code>[0-9a-fA-F]{1,6})\}"
    r"|\\.|\[\^?\]?|\{(?P<least>\d+)(?:,\d*)?\}|\(\?(?P<on>[a-zA-Z]*)(?:-(?P<off>[a-zA-Z]+))?[:)]|\(\?<?[=!>]?|.",
    re.DOTALL,
)
_LITERAL = re.compile(r"(?:[^\\^$.|?*+()\[\]{}]|\\[^a-zA-Z0-9]|\\[nt])+")


def compiled(translated: str) -> Any:
    import regex

    return regex.compile("(?V1-f)" + translated, cache_pattern=False)


def literal_text(pattern: str) -> str | None:
    """The one text that a pattern without operators matches."""
    if not _LITERAL.fullmatch(pattern):
        return None
    return re.sub(r"(?s)\\(.)", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), pattern)


def translate(pattern: str) -> str:
    """Raises ValueError with what is wrong."""
    if len(pattern) > MAX_PATTERN_CHARS:
        raise ValueError(f"it is longer than {MAX_PATTERN_CHARS:,} characters")
    out = []
    in_class = before_class = 0
    # For each open group: its flags, and the size of what it holds once repeats are written out.
    flags = [""]
    sizes = [0]
    last = 1
    for match in _TOKEN.finditer(pattern):
        token = text = match[0]
        closed = token == "]" and in_class == 1
        if token[0] == "\\":
            text = _escape(match, "U" in flags[-1])
        elif token[0] == "[":
            before_class = before_class if in_class else sizes[-1]
            in_class += 1
        elif in_class:
            in_class -= token == "]"
            # Doubled, these are set operators to the package but not to Java.
            if token in "|~" or (token == "-" and out[-1] == "-"):
                text = "\\" + token
        elif match["least"]:
            sizes[-1] += last * int(match["least"][:9])
            last *= max(1, int(match["least"][:9]))
        elif match["on"] is not None:
            if set(match["on"] + (match["off"] or "")) - set("idmsuxU"):
                raise ValueError(f"{token} has a flag that Java lacks")
            now = "".join(flag for flag in flags[-1] + match["on"] if flag not in (match["off"] or ""))
            text = re.sub("[duU]", "", token).replace("-)", ")").replace("-:", ":").replace("(?)", "")
            flags[-1:] = [now] if token[-1] == ")" else [flags[-1], now]
            sizes += [0] * (token[-1] == ":")
        elif token[0] == "(":
            if token == "(?":
                raise ValueError("(? must go on with : = ! > < or flags; a named group is (?<name>...)")
            flags.append(flags[-1])
            sizes.append(0)
        elif token == "{":
            text = r"\{"
        elif token == "." and "s" not in flags[-1]:
            text = f"[^{_BREAKS}]"
        elif token == "^" and "m" in flags[-1]:
            text = r"(?<![^\n\r\x85\u2028\u2029])(?!\Z|(?<=\r)\n)"
        elif token == "$":
            text = r"(?=(?<!\r)\n|[\r\x85\u2028\u2029]|\Z)" if "m" in flags[-1] else _END
        if token == ")" and not in_class and len(sizes) > 1:
            flags.pop()
            last = sizes.pop() + 1
            sizes[-1] += last
        elif not match["least"]:
            # A + is written out too: once, and then as a loop.
            grown = last if token == "+" and not in_class else 1 + len(text) // 8
            sizes[-1] += grown
            last = last + grown if token in "+*?" else sizes[-1] - before_class if closed else grown
        if sizes[-1] > MAX_EXPANSION or len(sizes) > 40 or in_class > 20:
            raise ValueError("its groups nest too deeply or its counted repeats are too large")
        out.append(text)
    return "".join(out)


def _escape(match: re.Match[str], unicode_classes: bool) -> str:
    token = match[0]
    if match["quoted"] is not None:
        return re.escape(match["quoted"])
    if match["group"]:
        return f"(?P={match['group']})"
    if match["code"]:
        return rf"\U{int(match['code'], 16):08x}"
    letter = token[1:2]
    members = _POSIX.get(match["property"]) if match["property"] else _CLASSES.get(letter.lower())
    if members and not (unicode_classes and letter.lower() in "dswp"):
        return f"[{'^' * letter.isupper()}{members}]"
    return _ESCAPES.get(letter, token)
