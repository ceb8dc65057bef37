"""Python's typed values as JSON. Each is read back and compared, and refused if it would arrive changed.

An input leaves out a model's unset fields, so that they stay unset. A result is read as plain JSON, by
expressions and clients, so it has every field.
"""

from turnout import values
from turnout.values import Value


def encode_input(value: object, what: str) -> Value:
    """Encode an input whose receiver's annotation is not known here. `what` names it in a refusal."""
    return values.plain(value, what) or _encode(value, what, as_result=False)


def encode_result(value: object, what: str) -> Value:
    """Encode a result that has no annotation."""
    return values.plain(value, what) or _encode(value, what, as_result=True)


def _encode(value: object, what: str, *, as_result: bool) -> Value:
    from turnout.typed_values import encoding  # pydantic is slow to import, and plain values do without it

    return encoding.without_annotation(value, what, as_result=as_result)
