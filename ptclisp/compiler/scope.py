"""Which slot each local name has."""

from .nodes import Local


class Boxed(Local):
    """A slot that holds a one-item list, which gets its value after functions have captured it."""

    __slots__ = ()


class Scope:
    """The locals of one function. A slot is used again once its block has ended."""

    __slots__ = ("captured", "captures", "mentioned", "name", "names", "next", "parent", "shadowed", "size")

    def __init__(self, parent: "Scope | None", name: str | None) -> None:
        self.parent, self.name = parent, name
        self.names: dict[str, Local | None] = {}
        self.shadowed: list[tuple[str, Local | None]] = []
        self.captured: dict[str, Local] = {}
        # The parent's slots, for this function's slots -1, -2 and so on.
        self.captures: list[int] = []
        # Every name bound so far in the whole program: a quick way to know that a name is no local.
        self.mentioned: set[str] = parent.mentioned if parent else set()
        self.next = self.size = 1

    def slot(self) -> int:
        self.next += 1
        if self.next > self.size:
            self.size = self.next
        return self.next - 1

    def bind(self, name: str, local: Local) -> None:
        self.mentioned.add(name)
        self.shadowed.append((name, self.names.get(name)))
        self.names[name] = local

    def mark(self) -> tuple[int, int]:
        return len(self.shadowed), self.next

    def leave(self, mark: tuple[int, int]) -> None:
        count, self.next = mark
        while len(self.shadowed) > count:
            name, self.names[name] = self.shadowed.pop()

    def find(self, name: str) -> Local | None:
        found = self.names.get(name) or self.captured.get(name)
        if found is None and name in self.mentioned and self.parent and (outer := self.parent.find(name)):
            self.captures.append(outer.slot)
            found = self.captured[name] = type(outer)(-len(self.captures))
        return found

    def visible(self) -> list[str]:
        names = [name for name, binding in self.names.items() if binding and " " not in name]
        return names + (self.parent.visible() if self.parent else [])
