"""Convert a workflow to text, and change its top-level fields while keeping comments and layout."""

import json
from collections.abc import Mapping
from typing import TypeAlias

import yaml

from turnout import limits, values
from turnout.definition.reading.text import Source
from turnout.definition.reading.yaml_parsers import with_parser
from turnout.errors import Invalid
from turnout.values import Json

Content: TypeAlias = bytes | str | Mapping[str, Json]

_HEADING = ("$schema", "name", "title", "description")


def text_of(content: Content) -> str:
    """Convert content to text that can be stored. It need not parse."""
    if isinstance(content, Mapping):
        return as_json(values.submitted(dict(content), "The workflow").data)
    try:
        text = content if isinstance(content, str) else content.decode(json.detect_encoding(content))
        size = len(text.encode())
    except UnicodeError:
        raise Invalid("invalid_document", "The workflow is not UTF-8 text. Save it as UTF-8.") from None
    if size > limits.SUBMITTED_VALUE_BYTES:
        raise values.refuse_size("The workflow", limits.SUBMITTED_VALUE_BYTES)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Invalid("invalid_document", f"Line {line} has a NUL character. Write it as \\u0000, in quotes.")
    return text.removeprefix("\ufeff")


def as_json(data: Json) -> str:
    """Write data as indented JSON, or as compact JSON if indenting would take it past the size limit."""
    text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    return text if len(text.encode()) <= limits.SUBMITTED_VALUE_BYTES else values.dumps(data)


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def with_fields(text: str, **fields: str | None) -> str:
    """Set each field that is not None. Text that cannot be edited safely is returned unchanged."""
    for key, value in fields.items():
        if value is not None:
            text = _with_field(text, key, value)
    return text


def _with_field(text: str, key: str, value: str) -> str:
    source = Source(text, None)
    data = {} if source.data is None else source.data
    if source.faults or not isinstance(data, dict) or data.get(key) == value:
        return text
    wanted = {**data, key: value}
    if is_json(text):
        return as_json({first: wanted[first] for first in _HEADING if first in wanted} | wanted)
    # Reading each attempt back settles whether the value needs quotes, and guards against anchors.
    for written in (value, json.dumps(value, ensure_ascii=False), json.dumps(value)):
        edited = _splice(text, key, written)
        if not (read := Source(edited, None)).faults and values.equal(read.data, wanted):
            return edited
    return text


def _splice(text: str, key: str, written: str) -> str:
    try:
        root = with_parser(text, lambda loader: yaml.compose(text, loader))
    except yaml.YAMLError:
        return text
    pairs = root.value if isinstance(root, yaml.MappingNode) else []
    members = {name.value: (name, value) for name, value in pairs}
    if key in members:
        start, end = members[key][1].start_mark.index, members[key][1].end_mark.index
        gap = "" if text[start - 1].isspace() else " "
        return text[:start] + gap + written + text[start + len(text[start:end].rstrip()) :]
    newline = "\r\n" if "\r\n" in text else "\n"
    ended = text if not text or text.endswith("\n") else text + newline
    if not members:
        return f"{ended}{key}: {written}{newline}"
    first = next(iter(members.values()))[0].start_mark
    if text[: first.index].rstrip().endswith("{"):
        return f"{text[: first.index]}{key}: {written}, {text[first.index :]}"
    at = first.index - first.column
    if "name" in members:
        at = ended.find("\n", members["name"][1].end_mark.index - 1) + 1
    return f"{ended[:at]}{' ' * first.column}{key}: {written}{newline}{ended[at:]}"
