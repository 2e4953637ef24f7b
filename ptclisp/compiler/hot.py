"""The way from a function or loop that has got hot to the generator, which most programs never load."""

from typing import Any

from .functions import Lambda
from .nodes import Each, Loop


def generate(code: Lambda | Loop | Each) -> Any:
    from .generate import generate_function, generate_loop

    return generate_function(code) if isinstance(code, Lambda) else generate_loop(code)
