"""Values of `unique`, `debounce` and `ordered_by` that cannot work."""

from datetime import timedelta

import pytest

from turnout import Invalid, task, tasks
from turnout.definition.loader import load_data

KEY = "{{ input.customer }}"
TASK = {"kind": "task", "name": "sync"}


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"unique": True}, "unique takes an expression"),
        ({"unique": "customer"}, r"Write .{{ input.customer }}"),
        ({"debounce": {"key": "customer", "delay": 1}}, "needs an expression"),
        ({"unique": "{{ input. }}"}, 'problem in "unique"'),
        ({"unique": "input.customer"}, "without braces"),
        ({"ordered_by": "{{ run.id }}"}, 'Only "input" and "arguments" do'),
        ({"debounce": "30s"}, "debounce"),
        ({"debounce": {"key": KEY}}, "delay"),
        ({"debounce": {"key": KEY, "delay": 0}}, "delay"),
        ({"debounce": {"key": KEY, "delay": timedelta(minutes=1), "max_delay": "1s"}}, "shorter"),
        ({"debounce": {"key": KEY, "delay": 1}, "unique": KEY}, "both"),
        ({"debounce": {"key": KEY, "delay": 1}, "ordered_by": "{{ input.b }}"}, "same expression"),
    ],
)
def test_an_option_that_cannot_work_is_refused_at_import(monkeypatch, options, told):
    monkeypatch.setattr(tasks, "_registry", {})
    with pytest.raises(Invalid, match=told):
        task(name="sync", **options)(lambda customer, b: None)


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"nodes": {"a": {"kind": "transform"}}}, "only if it is one task node"),
        ({"nodes": {"a": {**TASK, "next": "b"}, "b": TASK}}, "only if it is one task node"),
        ({"nodes": {"a": {**TASK, "unique": KEY}}}, "unique"),
        ({"input_schema": {"type": "integer"}}, 'Write "{{ input }}"'),
        ({"input_schema": {"properties": {"id": {}}, "additionalProperties": False}}, 'has no "customer"'),
        ({"input_schema": {"properties": {"id": {}}}, "unique": "id"}, 'Write "{{ input.id }}"'),
    ],
)
def test_a_workflow_whose_key_cannot_work_is_refused(fields, told):
    with pytest.raises(Invalid) as refusal:
        load_data({"name": "flow", "unique": KEY, "nodes": {"a": TASK}, **fields}, by_hand=True)
    assert told in str(refusal.value)
