"""What the engine may ask its caller to load, and the place where the answers go."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from msgspec import Struct

from turnout.definition.model.lanes import Lane
from turnout.engine.core.state import CachedResult, EndedAttempt
from turnout.values import Value
from turnout.wire import Failure

T = TypeVar("T")


class Need(Struct, Generic[T], frozen=True, gc=False):
    """A question about one run, whose answer is a `T`."""

    run_id: str


class ValueAt(Need[Value], frozen=True):
    seq: int


class BriefOf(Need[Value], frozen=True):
    step: int


class Items(Need[list[Value]], frozen=True):
    step: int
    start: int
    count: int


class AttemptsOf(Need[list[EndedAttempt]], frozen=True):
    step: int


class EndedChild(Struct, gc=False):
    id: str | None
    status: str
    input: str | None
    output: str | None
    error: Failure | None
    in_doubt: bool


class ChildrenOf(Need[dict[int, EndedChild]], frozen=True):
    """A step's stored children, by position. Without `with_inputs`, a completed one may lack its id too."""

    step: int
    with_inputs: bool


class Unsuccessful(Need[list[str]], frozen=True):
    """The ids of a step's next failed or cancelled children, in order. They join the tree."""

    step: int
    start: int
    count: int


class LiveDescendants(Need[bool], frozen=True):
    """They join the tree, nearest first, up to a limit. The answer says whether that was all of them."""


class Child(Need[None], frozen=True):
    """This run, whose parent is in hand, joins the tree."""


class NextSignal(Need[int | None], frozen=True):
    """The seq of the run's oldest unused signal of this name, past `after`."""

    name: str
    after: int


class SignalKey(Need[int | None], frozen=True):
    """The seq of the signal that was sent with this key."""

    name: str
    key: str


class Waiter(Need[str | None], frozen=True):
    """The run that has waited longest at this address. It joins the tree."""

    address: str


class AssignedChild(Need[str | None], frozen=True):
    """Which of a panel's children this worker has taken."""

    panel: str
    worker: str


class StillStopping(Need[bool], frozen=True):
    """Whether the sweeper is yet to end some run of this root's tree, even one whose parent has ended."""


class StillRunning(Need[bool], frozen=True):
    """Whether a live worker is still running the code of an attempt of this run that has ended."""


class Doubts(Need[list[str]], frozen=True):
    """The runs of this root's tree whose own step is in doubt. They join the tree."""


class RecentSteps(Need[list[tuple[str, bool]]], frozen=True):
    """The nodes of the run's last few steps, newest first, and whether each failed and was routed."""


class MessageKey(Need[int | None], frozen=True):
    """The seq of the message that was sent with this key."""

    step: int
    key: str


class Recorded(Need[bool], frozen=True):
    """Whether this entry of the history is from the transaction that began at this time."""

    seq: int
    at: float


class Cached(Need[CachedResult | None], frozen=True):
    """The newest result that is kept under this key."""

    key: str


class LaneOpen(Need[bool], frozen=True):
    """Whether work may be put in this lane. A new one is made, if that can be done without waiting."""

    lane: Lane


class Statuses(Need[dict[str, str]], frozen=True):
    """Of those among these runs that exist. They may be in any tree, and are not locked."""

    ids: tuple[str, ...]


class NotLoaded(Exception):
    def __init__(self, needs: Sequence[Need[Any]]) -> None:
        self.needs = needs


class Facts:
    """What one transaction knows of the world: the database's time, and all that it has loaded."""

    def __init__(self, now: float, new_id: Callable[[], str], new_token: Callable[[], str]) -> None:
        self.now = now
        self.new_id = new_id
        self.new_token = new_token
        self.known: dict[Need[Any], Any] = {}
        self.kept_chars = 0  # of the values that it will store
        self._turn = int(now * 1_000_000)

    def get(self, need: Need[T]) -> T:
        try:
            answer: T = self.known[need]
        except KeyError:
            raise NotLoaded([need]) from None
        return answer

    def require(self, needs: Sequence[Need[Any]]) -> None:
        """Ask for several things in one round."""
        if missing := [need for need in needs if need not in self.known]:
            raise NotLoaded(missing)

    def next_sort_key(self) -> int:
        self._turn += 1
        return self._turn
