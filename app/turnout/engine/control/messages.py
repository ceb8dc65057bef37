"""Messages to a running agent step, and within a team's rooms."""

from msgspec import Struct

from turnout import limits, values
from turnout.definition.model.spec import TeamNode
from turnout.definition.model.teams import rooms_with
from turnout.definition.wording import listing, show, suggest
from turnout.engine.core.facts import MessageKey, ValueAt
from turnout.engine.core.state import Detail, Message, Run
from turnout.engine.core.tree import Tree
from turnout.errors import Conflict, Invalid, TooLarge


class Post(Struct, frozen=True):
    """`room` may be left out by a member who is in only one."""

    text: str
    room: str | None = None
    mentions: list[str] = []


def send(tree: Tree, run: Run, step: int, post: Post, sender: str, by: str, key: str) -> int:
    """Gives the message's number. A repeated key gives that of the first."""
    recent = (one.seq for one in tree.messages if (one.run_id, one.step, one.key) == (run.id, step, key))
    if seq := next(recent, None) or tree.facts.get(MessageKey(run.id, step, key)):
        earlier = tree.facts.get(ValueAt(run.id, seq)).data
        first = (earlier["sender"], earlier["text"], earlier["room"], set(earlier["mentions"]))
        if first != (sender, post.text, post.room or earlier["room"], set(post.mentions)):
            raise Conflict(
                "key_reused",
                f"This key has already sent message {earlier['number']}, which differs. Give a new key.",
            )
        return int(earlier["number"])

    cursor, model = run.cursor, run.node.model
    stopping = run.work is not None and run.work.state == "stopping"
    if run.ended_at is not None or cursor.step != step or cursor.error is not None or stopping:
        raise Conflict("step_ended", "This step has ended, so it takes no more messages.")
    if not post.text.strip():
        raise Invalid("invalid_request", "A message cannot be empty.")
    if len(post.text) > limits.MESSAGE_CHARS:
        raise TooLarge("limit_exceeded", f"A message has at most {limits.MESSAGE_CHARS:,} characters.")
    if cursor.messages >= limits.STEP_MESSAGES:
        raise TooLarge("limit_exceeded", f"A step takes at most {limits.STEP_MESSAGES:,} messages.")
    values.submitted(post.text, "The message")
    if isinstance(model, TeamNode):
        _check_room(model, post, sender)
        tree.schedule(run)
    elif run.node.kind != "agent":
        raise Conflict("no_listener", f"Only agent and team steps take messages. This is {run.node.kind}.")
    elif post.room is not None or post.mentions:
        raise Invalid("invalid_request", "This step is not a team's, so it has no rooms or members.")
    return deliver(tree, run, post, sender, by, key)


def deliver(tree: Tree, run: Run, post: Post, sender: str, by: str, key: str | None = None) -> int:
    """Store a message that is in order. In a team, each mention queues that member's turn."""
    cursor, model = run.cursor, run.node.model
    room = post.room or (next(iter(rooms_with(model, sender))) if isinstance(model, TeamNode) else None)
    mentions = list(dict.fromkeys(post.mentions))
    number = cursor.messages = cursor.messages + 1
    message = {"number": number, "room": room, "sender": sender, "text": post.text, "mentions": mentions}
    seq = tree.keep(tree.record(run, "message.sent", Detail(by=by)), values.built(message, "The message"))
    tree.messages.append(Message(run.id, cursor.step, number, seq, key, room, mentions))
    if isinstance(model, TeamNode) and room and (fan := cursor.fan):
        fan.tails[room] = [*fan.tails.get(room, ()), seq][-model.tail :] if model.tail else []
        for member in mentions:
            fan.queued.setdefault(member, []).append(seq)
    return number


def _check_room(team: TeamNode, post: Post, sender: str) -> None:
    if sender not in team.members:
        raise Invalid(
            "not_a_member", f"{show(sender)} is not in this team, which has {listing(team.members)}."
        )
    rooms = rooms_with(team, sender)
    room = post.room or (next(iter(rooms)) if len(rooms) == 1 else None)
    if room not in rooms:
        wrong = f"is not in the room {show(room)}" if room else "must name a room"
        code = "not_a_member" if room or not rooms else "room_needed"
        raise Invalid(code, f"{show(sender)} {wrong}. Its rooms: {listing(rooms) or 'none'}.")
    for name in post.mentions:
        if name not in rooms[room]:
            hint = suggest(name, rooms[room], "It has")
            raise Invalid("not_a_member", f"{show(name)} is not in the room {show(room)}.{hint}")
