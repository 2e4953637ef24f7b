"""Which slot each local name has."""

from typing import NamedTuple


class Binding(NamedTuple):
    slot: int
    # Whether the slot holds a one-item list with the value, filled in after functions have captured it.
    boxed: bool = False


class Scope:
    """The locals of one function. A slot is used again once its block has ended."""

    __slots__ = ("captured", "captures", "name", "names", "next", "parent", "shadowed", "size")

    def __init__(self, parent: "Scope | None", name: str | None) -> None:
        self.parent, self.name = parent, name
        self.names: dict[str, Binding | None] = {}
        self.shadowed: list[tuple[str, Binding | None]] = []
        self.captured: dict[str, Binding] = {}
        # The parent's slots, for this function's slots -1, -2 and so on.
        self.captures: list[int] = []
        self.next = self.size = 1

    def slot(self) -> int:
        self.next += 1
        if self.next > self.size:
            self.size = self.next
        return self.next - 1

    def bind(self, name: str, slot: int, boxed: bool = False) -> None:
        self.shadowed.append((name, self.names.get(name)))
        self.names[name] = Binding(slot, boxed)

    def mark(self) -> tuple[int, int]:
        return len(self.shadowed), self.next

    def leave(self, mark: tuple[int, int]) -> None:
        count, self.next = mark
        while len(self.shadowed) > count:
            name, self.names[name] = self.shadowed.pop()

    def find(self, name: str) -> Binding | None:
        found = self.names.get(name) or self.captured.get(name)
        if found is None and self.parent and (outer := self.parent.find(name)):
            self.captures.append(outer.slot)
            found = self.captured[name] = Binding(-len(self.captures), outer.boxed)
        return found

    def visible(self) -> list[str]:
        names = [name for name, binding in self.names.items() if binding and " " not in name]
        return names + (self.parent.visible() if self.parent else [])
