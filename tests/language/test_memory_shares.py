import sys

import pytest

from ptclisp.runtime.memory import measure


@pytest.mark.parametrize("holders", [1, 2, 3, 5])
def test_a_short_string_is_counted_once_however_many_hold_it(holders):
    held = [f"{number:0300}" for number in range(1_000)] * holders
    exact = sys.getsizeof(held) + 1_000 * sys.getsizeof(held[0])
    assert measure([held], set()) == pytest.approx(exact, rel=0.02)
