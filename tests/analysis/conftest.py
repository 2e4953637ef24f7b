from contextlib import contextmanager

import pytest
from stories import Store

from ptclisp.analysis import EvidenceError


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "évidence root")


@pytest.fixture
def refused(tmp_path):
    """Expect an EvidenceError with this code and these words, and with no host path in it."""

    @contextmanager
    def expect(code, words=""):
        with pytest.raises(EvidenceError) as caught:
            yield
        assert (caught.value.code, words in caught.value.message) == (code, True), caught.value.message
        assert str(tmp_path) not in caught.value.message

    return expect
