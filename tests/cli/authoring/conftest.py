from pathlib import Path
from textwrap import dedent

import pytest


@pytest.fixture
def write(ptc, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)

    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")

    return write
