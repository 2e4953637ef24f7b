import re
from importlib.resources import files

from ptclisp.kernel.limits import CATALOG


def test_the_manual_lists_the_catalog():
    page = (files("ptclisp.docs") / "limits.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+) \|(?: ([\d,]+) \|)?", page, re.MULTILINE)
    assert rows == [
        (name, f"{limit.default:,}", "" if limit.host_only else f"{limit.ceiling:,}")
        for name, limit in CATALOG.items()
        if limit.default
    ]
