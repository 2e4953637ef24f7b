"""The bound on checking the arguments that one program writes out."""


class Effort:
    """Locals share parts, so a short program may spell out many. Past the bound, a call checks its own."""

    def __init__(self) -> None:
        self.parts = 20_000
