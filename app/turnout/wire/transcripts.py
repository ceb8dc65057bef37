"""What steps say while they work, and the conversations that agents carry from step to step."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from turnout.wire.basics import Name, Request
from turnout.wire.runs import Failure, Usage

_Path = Annotated[str, Meta(max_length=4096, pattern=r"^[^\x00]*$")]


class AppendLog(Request, frozen=True):
    """A `number` that this attempt has used before adds nothing, so a piece can safely be sent again."""

    token: str
    text: str
    number: Annotated[int, Meta(ge=0, le=2**31 - 1)] | None = None


class LogReceipt(Struct):
    """Once an attempt's log is `full`, further text is dropped."""

    full: bool


class LogPiece(Struct):
    """Attempt numbers can repeat within a step. `attempt_started_at` tells such attempts apart."""

    attempt: int
    attempt_started_at: datetime
    worker: str
    at: datetime
    text: str


class Log(Struct):
    """Pass `cursor` back to get what follows. `ended` says that nothing does, unless the run is retried."""

    items: list[LogPiece]
    cursor: str
    more: bool
    ended: bool


class ConversationHandle(Request, frozen=True):
    """What it takes to resume a conversation. `usage` is its running total, as its program reports it."""

    provider: Name
    session_id: Name | None = None
    profile: Name | None = None
    model: Name | None = None
    host: Name | None = None
    folder: _Path | None = None
    usage: Usage | None = None
    messages_read: Annotated[int, Meta(ge=0)] = 0


class SaveConversation(Request, frozen=True):
    token: str
    handle: ConversationHandle


class EarlierStep(Struct):
    """`input` and `result` are JSON text. A long text loses its middle."""

    step_id: str
    node: str
    prompt: str
    input: str
    result: str | None
    error: Failure | None


class Conversation(Struct):
    """The latest handle, and what to tell a new conversation if that one cannot be resumed.

    `saved_by` is the step that stored the handle. `earlier` has the conversation's other steps that have
    ended, oldest first, and only the latest if `truncated`. `interrupted` is the end of the log of this
    step's last attempt that did not succeed.
    """

    id: str
    handle: ConversationHandle | None
    saved_by: str | None
    saved_at: datetime | None
    earlier: list[EarlierStep]
    truncated: bool
    interrupted: str | None
