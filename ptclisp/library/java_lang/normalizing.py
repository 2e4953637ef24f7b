"""Normalizer, for Unicode's normal forms."""

import unicodedata
from typing import Any

from ...errors import fault, wrong
from ...runtime.budgets import Runtime
from ..classes import JavaClass
from ..regex_engine import engine_for, first_match

# How many characters one can become, at most.
_GROWTH = {"NFC": 4, "NFD": 4, "NFKC": 18, "NFKD": 18}
# Python sorts a run of marks in quadratic time, and cannot be stopped. The two letters become marks.
_MOST_MARKS = 64
_MANY_MARKS = rf"[\p{{M}}\uff9e\uff9f]{{{_MOST_MARKS + 1}}}"


def _normalize(rt: Runtime, text: str, form: Any) -> str:
    if form not in _GROWTH:
        raise wrong("a form such as Normalizer$Form/NFD", form, "java_domain_error")
    if text.isascii():
        return text
    if first_match(rt, engine_for(_MANY_MARKS), text):
        raise fault(f"takes at most {_MOST_MARKS} marks on one letter.", reason="java_domain_error")
    others = len(text) - len(text.encode("ascii", "ignore"))
    rt.reserve(4 * (len(text) + _GROWTH[form] * others))
    normal = unicodedata.normalize(form, text)
    rt.met_text(len(normal))
    return normal


NORMALIZER = JavaClass(
    "Normalizer",
    [],
    """Puts text in a normal form, as when accents are to be taken off.
    (str/replace (Normalizer/normalize "crème" Normalizer$Form/NFD) #"\\p{M}" "") ; => "creme\"""",
)
NORMALIZER.add_statics(
    {
        "isNormalized(String, String)": lambda rt, text, form: _normalize(rt, text, form) == text,
        "normalize(String, String)": _normalize,
    }
)

FORM = JavaClass("Normalizer$Form", [], 'The name of a normal form.\nNormalizer$Form/NFC ; => "NFC"')
FORM.constants.update({name: name for name in _GROWTH})
