"""Which slot each local name has."""

from .nodes import Local, Node

# The latest name, its local, the local that it hides, and the bindings before it. A chain can be kept as it
# is at one moment, for nothing.
Binding = tuple[str, Local, Local | None, "Binding | None"]
Bindings = Binding | None


class Boxed(Local):
    """A slot that holds a one-item list, which gets its value after functions have captured it."""

    __slots__ = ()


_FIRST_LOCALS = [Local(slot) for slot in range(64)]


class Locals:
    """The locals of one function. A slot is used again once its block has ended."""

    __slots__ = (
        "bindings",
        "captured",
        "captures",
        "given",
        "name",
        "names",
        "next",
        "parent",
        "size",
        "taken",
    )

    def __init__(self, parent: "Locals | None", name: str | None, taken: set[str]) -> None:
        self.parent = parent
        self.name = name
        self.taken = taken
        self.names: dict[str, Local | None] = {}
        self.bindings: Bindings = None
        self.captured: dict[str, Local] = {}
        # The parent's slots, for this function's slots -1, -2 and so on.
        self.captures: list[int] = []
        # What was last put in each slot that is bound to a value.
        self.given: dict[int, Node] = {}
        self.next = self.size = 1

    def local(self) -> Local:
        slot = self.next
        self.next = slot + 1
        if slot == self.size:
            self.size = slot + 1
        return _FIRST_LOCALS[slot] if slot < 64 else Local(slot)

    def bind(self, name: str, local: Local) -> None:
        self.taken.add(name)
        self.bindings = name, local, self.names.get(name), self.bindings
        self.names[name] = local

    def mark(self) -> tuple[Bindings, int]:
        return self.bindings, self.next

    def leave(self, mark: tuple[Bindings, int]) -> None:
        outer, self.next = mark
        bindings = self.bindings
        while bindings is not outer and bindings:
            name, _, hidden, bindings = bindings
            self.names[name] = hidden
        self.bindings = bindings

    def find(self, name: str) -> Local | None:
        found = self.names.get(name) or self.captured.get(name)
        if found is None and name in self.taken and self.parent and (outer := self.parent.find(name)):
            self.captures.append(outer.slot)
            found = self.captured[name] = type(outer)(-len(self.captures))
        return found

    def source_of(self, node: Node) -> Node | None:
        """The node itself, or for a local the node that it was bound to. A parameter may have none."""
        if type(node) is not Local:
            return node
        if node.slot < 0 and self.parent:
            return self.parent.source_of(Local(self.captures[-node.slot - 1]))
        return self.given.get(node.slot)

    def visible(self) -> list[str]:
        names = [name for name, binding in self.names.items() if binding and " " not in name]
        return names + (self.parent.visible() if self.parent else [])
