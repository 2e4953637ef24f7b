"""What a program tool remembers of each conversation, and the order in which its programs run."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import NamedTuple

from ptclisp.engine import State


class HeldConversation:
    """Only the holder of its turn may change it. `name` is None for one that has a single program."""

    def __init__(self, name: str | None) -> None:
        self.name = name
        self.state: State | None = None
        self.waiting: str | None = None  # the run that must be resumed before another may start
        self.last_turn: Future[None] = Future()
        self.last_turn.set_result(None)


class ConversationTurn(NamedTuple):
    """The conversation is the holder's once `earlier` is done."""

    conversation: HeldConversation
    earlier: Future[None]


class HeldConversations:
    """Past `most`, those that have been idle longest are forgotten, and those that wait only after them."""

    def __init__(self, most: int, on_forgotten: Callable[[HeldConversation], None]) -> None:
        if type(most) is not int or most < 1:
            raise ValueError(f"max_conversations is an integer above 0, not {most!r}.")
        self._most = most
        self._on_forgotten = on_forgotten
        self._lock = threading.Lock()
        self._by_name: OrderedDict[str, HeldConversation] = OrderedDict()

    @contextmanager
    def turn(self, name: str | None) -> Iterator[ConversationTurn]:
        """A place in the line. It is taken without waiting, so programs run in the order of their calls."""
        mine: Future[None] = Future()
        mine.set_running_or_notify_cancel()  # or cancelling the next in line would cancel this
        with self._lock:
            conversation = HeldConversation(None) if name is None else self._opened(name)
            earlier = conversation.last_turn
            conversation.last_turn = mine
        try:
            yield ConversationTurn(conversation, earlier)
        finally:
            # One that leaves the line early must not let the next overtake the program that is running.
            earlier.add_done_callback(lambda _: mine.set_result(None))

    def forget(self, name: str | None) -> None:
        """With no name, forget them all."""
        with self._lock:
            names = list(self._by_name) if name is None else [name]
            for each in self._by_name.keys() & names:
                self._on_forgotten(self._by_name.pop(each))

    def _opened(self, name: str) -> HeldConversation:
        if name in self._by_name:
            self._by_name.move_to_end(name)
            return self._by_name[name]
        while len(self._by_name) >= self._most and (oldest := self._oldest_idle()) is not None:
            self._on_forgotten(self._by_name.pop(oldest))
        self._by_name[name] = HeldConversation(name)
        return self._by_name[name]

    def _oldest_idle(self) -> str | None:
        oldest_waiting = None
        for name, conversation in self._by_name.items():
            if not conversation.last_turn.done():
                continue
            if conversation.waiting is None:
                return name
            oldest_waiting = oldest_waiting or name
        return oldest_waiting
