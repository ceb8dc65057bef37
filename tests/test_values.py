import json

import pytest

from turnout import limits, values
from turnout.errors import Invalid, TooLarge


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    "data",
    [
        {"z": 1, "10": 2, "2": 3},
        [2**53 + 1, -(10**400)],
        [1.0, -0.0, 0.1, 5e-324, 1e308],
        {"\0": "\0 \\u0000 😀 \uffff"},
    ],
    ids=["key order", "big integers", "floats", "text"],
)
def test_a_value_comes_back_as_given_from_text_that_postgres_can_store(data):
    value = values.submitted(data, "The input")
    assert "\0" not in value.text
    assert repr(value.data) == repr(values.parse(value.text, "The input")) == repr(data)


def test_a_copy_is_not_shared():
    value = values.submitted([1], "The input")
    value.copy().append(2)
    assert value.data == [1]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1, float("nan")]}, r"NaN or an infinite number.* at \$\.a\[1\]"),
        (float("-inf"), r"infinite number.* at \$\."),
        ({"a": "\ud800"}, r"surrogate pair.* at \$\.a"),
        ({"a": {"\ud800": 1}}, r"surrogate pair.* at \$\.a\."),
        ({"a": object()}, "cannot be written as JSON"),
    ],
)
def test_what_json_cannot_hold_is_refused_with_its_path(data, message):
    with pytest.raises(Invalid, match=message):
        values.submitted(data, "The input")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{\n  1}", "line 2, column 3"),
        ("1 2", "not one JSON value"),
        ("1e999", "infinite"),
        (b"\xff", "not JSON"),
    ],
)
def test_text_that_is_not_one_json_value_is_refused(text, message):
    with pytest.raises(Invalid, match=message):
        values.parse(text, "The output")


def test_the_limits_are_exact_and_count_bytes():
    values.submitted(nested(limits.JSON_DEPTH), "The input")
    values.submitted(["[" * 1000], "The input")
    values.submitted("x" * (limits.SUBMITTED_VALUE_BYTES - 2), "The input")
    loop = []
    loop.append(loop)
    for data in (nested(limits.JSON_DEPTH + 1), loop, "é" * (limits.SUBMITTED_VALUE_BYTES // 2)):
        with pytest.raises(TooLarge):
            values.submitted(data, "The input")


def test_equality_is_jsons():
    assert values.equal({"a": [1], "b": None}, {"b": None, "a": [1.0]})
    for left, right in [(1, True), ([0], [False]), ("1", 1), ([1], [1, 1]), ({}, []), (2**53 + 1, 2.0**53)]:
        assert not values.equal(left, right)


@pytest.mark.parametrize("length", [0, 100, 101, 199, 1_000_000])
def test_cleaned_text_keeps_to_its_limit_so_cleaning_it_again_changes_nothing(length):
    text = ("é\0\ud800" + "x" * length)[:length]
    cleaned = values.clean(text, 100)
    assert len(cleaned) <= 100
    assert cleaned.startswith("é\ufffd?"[:length])
    assert ("characters cut" in cleaned) == (length > 100)
    assert values.clean(cleaned, 100) == cleaned
