"""A team's rooms, the node that is each member's turn, and what can be wrong with them."""

from collections.abc import Iterator

from turnout import limits
from turnout.definition.contracts import schema_faults
from turnout.definition.expressions.braces import is_evaluable
from turnout.definition.model.spec import AgentContext, AgentNode, HumanNode, Member, TeamNode
from turnout.definition.reading.documents import Fault
from turnout.definition.wording import show, suggest
from turnout.values import Json

OUTCOMES = ("quiet", "turn_limit")
OWN_CONVERSATION = "#member"  # for one member of one team step. No file can have this name.
_FOR_AGENTS = ("profile", "context", "lease", "timeout", "retry", "workspace", "write_scope")
_WHO = (
    "You are {{ input.member }}{% if input.role %} ({{ input.role }}){% endif %} in a team. {{ input.brief }}"
)
_HOW = """

The input has the team's task, your last result, the messages that woke you, and the latest messages in your \
rooms. Give your `result`, and any `posts`. A post gives a turn to each member in its `mentions`, and the \
team ends when nobody has a turn left. So mention only those who must act."""


def rooms_of(team: TeamNode) -> dict[str, list[str]]:
    return team.rooms or {"main": list(team.members)}


def rooms_with(team: TeamNode, member: str) -> dict[str, list[str]]:
    return {room: members for room, members in rooms_of(team).items() if member in members}


def starters(team: TeamNode) -> list[str]:
    return [name for name, member in team.members.items() if member.starts] or [next(iter(team.members))]


def turn_node(team: TeamNode, name: str) -> AgentNode | HumanNode:
    member = team.members[name]
    shared: dict[str, Json] = {
        # An expression there sees what the team's node sees, so the turn is handed its value.
        "queue": "{{ input.queue }}" if is_evaluable(member.queue) else member.queue,
        "label": member.role or None,
        "output_schema": _turn_contract(member, rooms_with(team, name)),
    }
    if member.kind == "human":
        return HumanNode(kind="human", prompt=_WHO, **shared)
    own = {field: getattr(member, field) for field in _FOR_AGENTS if getattr(member, field) is not None}
    context = member.context or AgentContext()
    if not (context.fresh or context.conversation):
        own["context"] = context.model_copy(update={"conversation": OWN_CONVERSATION})
    return AgentNode(kind="agent", prompt=_WHO + _HOW, **shared, **own)


def team_faults(team: TeamNode) -> Iterator[Fault]:
    for room, members in rooms_of(team).items():
        for at, name in enumerate(members):
            if name not in team.members:
                yield Fault(
                    ("rooms", room, at),
                    f"has no member {show(name)} for the room {show(room)}.{suggest(name, team.members)}",
                )
        if len(set(members)) < len(members):
            yield Fault(("rooms", room), f"lists a member of the room {show(room)} twice.")
    for name, member in team.members.items():
        if not rooms_with(team, name) and name not in starters(team):
            yield Fault(("members", name), f"has {show(name)} in no room, so nobody can give it a turn.")
        for field in _FOR_AGENTS if member.kind == "human" else ():
            if member.gives(field):
                yield Fault(("members", name, field), f'has "{field}" on {show(name)}, who is a person.')
        for path, message in () if member.result_schema is None else schema_faults(member.result_schema):
            yield Fault(
                ("members", name, "result_schema", *path), f'has a problem in "result_schema": {message}'
            )


def _turn_contract(member: Member, rooms: dict[str, list[str]]) -> dict[str, Json]:
    """So a post to a strange room, or a mention of a stranger, is refused like any broken contract."""
    result = member.result_schema
    if result is None or schema_faults(result):
        result = {}
    elif isinstance(result, dict):
        result = {"$id": "urn:turnout:result", **result}  # Its references then start from itself.
    audiences = list(rooms.values())
    alike = all(set(members) == set(audiences[0]) for members in audiences)
    post: dict[str, Json] = {
        "type": "object",
        "required": ["room", "text"] if len(rooms) > 1 else ["text"],
        "additionalProperties": False,
        "properties": {
            "room": {"type": "string", "enum": list(rooms)},
            "text": {"type": "string", "minLength": 1, "maxLength": limits.MESSAGE_CHARS},
            "mentions": _mentions(audiences[0] if rooms and alike else None),
        },
    }
    if not alike:
        post["allOf"] = [
            {
                "if": {"required": ["room"], "properties": {"room": {"const": room}}},
                "then": {"properties": {"mentions": {"items": {"enum": members}}}},
            }
            for room, members in rooms.items()
        ]
    posts = {"posts": {"type": "array", "maxItems": limits.TURN_POSTS, "items": post}} if rooms else {}
    return {
        "type": "object",
        "required": [] if member.result_schema is None else ["result"],
        "additionalProperties": False,
        "properties": {"result": result, **posts},
    }


def _mentions(members: list[str] | None) -> Json:
    """With no `members`, it depends on the room."""
    name = {"type": "string"} if members is None else {"type": "string", "enum": members}
    return {"type": "array", "maxItems": limits.TEAM_MEMBERS, "items": name}
