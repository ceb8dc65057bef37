"""Any function is a task: its arguments become an input and come back, and it stays a function."""

import functools
import inspect
import pickle
import socket
from datetime import date
from unittest import mock

import pytest

from turnout import Invalid, task, values
from turnout.definition.contracts import Contract
from turnout.jobs.inputs import Inputs
from turnout.tasks import Task, task_of
from turnout.values import WITH
from turnout.worker.tasks.annotations import Contracts


def send(order: int, email: str, on: date | None = None):
    return order, email, on


def one(order: int, urgent: bool = False, via: socket.socket | None = None):
    return order, urgent


def nightly(days: int = 7, dry: bool = False):
    return days, dry


def spread(a: int, /, b: int, ctx, *rest: int, c: int = 0, **extra: str):
    return a, b, ctx, rest, c, extra


def called(function, input):
    job = Task("job", function)
    return job.call(Inputs(job).read(values.Value(values.dumps(input))), "ctx")


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "input", "result"),
    [
        (send, (7,), {"email": "a"}, {"order": 7, "email": "a"}, (7, "a", None)),
        (send, (7, "a", date.min), {}, {"order": 7, "email": "a", "on": "0001-01-01"}, (7, "a", date.min)),
        (one, (), {"order": 7}, 7, (7, False)),
        (one, (7, True), {}, {"input": 7, WITH: {"urgent": True}}, (7, True)),
        (nightly, (), {}, {WITH: {}}, (7, False)),
        (nightly, (), {"dry": True}, {WITH: {"dry": True}}, (7, True)),
        (nightly, (3,), {}, 3, (3, False)),
        (
            spread,
            (1, 2, 3),
            {"d": "x"},
            {"a": 1, "b": 2, "rest": [3], "d": "x"},
            (1, 2, "ctx", (3,), 0, {"d": "x"}),
        ),
        (lambda ctx, a: (ctx, a), (1,), {}, 1, ("ctx", 1)),
        (lambda a, ctx, /: (ctx, a), (1,), {}, 1, ("ctx", 1)),
        (lambda *, a: a, (), {"a": 1}, 1, 1),
        (lambda *, a=1: a, (), {"a": 2}, {"a": 2}, 2),
        (lambda a=1, b=2, /: (a, b), (3, 4), {}, {"input": 3, WITH: {"b": 4}}, (3, 4)),
        (lambda *all: all, ([1],), {}, [1], ([1],)),
        (lambda *all: all, (1, 2), {}, {WITH: {"all": [1, 2]}}, (1, 2)),
        (lambda **all: all, (), {"self": 1, "all": 2}, {"self": 1, "all": 2}, {"self": 1, "all": 2}),
        (lambda: 1, (), {}, None, 1),
        (
            lambda a, b=0: (a, b),
            ({WITH: {"b": 1}},),
            {},
            {"input": {WITH: {"b": 1}}, WITH: {}},
            ({WITH: {"b": 1}}, 0),
        ),
    ],
)
def test_a_call_becomes_an_input_and_then_the_same_call(function, args, kwargs, input, result):
    inputs = Inputs(Task("job", function))
    assert inputs.of_call(args, kwargs).data == input
    assert not Contract(inputs.outline()).problems(input)
    assert called(function, input) == result


def test_a_start_with_no_input_leaves_a_default_that_null_does_not_fit():
    assert not Contract(Inputs(Task("job", nightly)).outline()).problems(None)
    assert called(nightly, None) == (7, False)
    assert called(lambda a=1: a, None) is None


@pytest.mark.parametrize(
    ("function", "args", "kwargs", "words"),
    [
        (send, (7,), {}, "missing a required argument: 'email'"),
        (send, (7, "a"), {"hurry": 1}, "unexpected keyword argument 'hurry'"),
        (send, ("x", 1), {}, r"\$.order: .*integer.*\n\$.email: .*string"),
        (send, (7, object()), {}, r"\$.email"),
        (one, ("x",), {}, 'the argument "order"'),
        (one, (7, "perhaps"), {}, r"\$.urgent: .*boolean"),
        (one, (7,), {"via": 1}, 'annotation of "via"'),
        (spread, (1, 2, "x"), {"d": 1}, r"\$.rest\[0\]: .*\n\$.d: "),
        (spread, (1, 2), {"ctx": 1}, "given by the worker"),
        (spread, (1, 2), {"a": "x"}, "also the name of a positional"),
        (lambda a, b: None, (1, date.min), {}, 'argument "b" .* date that would arrive as str'),
    ],
)
def test_arguments_that_do_not_fit_are_refused_by_name(function, args, kwargs, words):
    with pytest.raises(Invalid, match=words):
        task(name="job")(function).enqueue(*args, **kwargs)


@pytest.mark.parametrize(
    ("function", "input", "words"),
    [
        (send, 7, "object of the arguments by name: order, email, on"),
        (send, {"order": 7}, r"\$.email: Field required"),
        (send, {"order": 7, "email": "a", "hurry": 1}, r"\$.hurry: There is no such parameter"),
        (one, {WITH: {"urgent": True}}, r"\$.order: Field required"),
        (one, {"input": 7, WITH: {"hurry": True}}, r"\$.hurry: There is no such parameter"),
    ],
)
def test_an_input_that_does_not_fit_is_refused_by_the_server_and_by_the_worker(function, input, words):
    assert Contract(Inputs(Task("job", function)).outline()).problems(input)
    with pytest.raises(Invalid, match=words):
        called(function, input)


def test_an_option_reads_arguments_by_name_with_their_defaults():
    def throttled(key, function):
        return Task("job", function, {"throttle": {"key": key, "concurrency": 1}})

    assert Inputs(throttled("{{ input.c }}", spread)).of_call((1, 2), {}).data == {"a": 1, "b": 2, "c": 0}
    assert Inputs(throttled("{{ input }}", nightly)).of_call((), {}).data == 7
    with pytest.raises(Invalid, match=r"no such parameter. There are: order, email, on"):
        throttled("{{ input.mail }}", send)
    with pytest.raises(Invalid, match=r"no such parameter. There are: order, urgent, via"):
        throttled("{{ input.ordr }}", one)


def test_a_tool_of_several_arguments_has_a_strict_schema():
    schema, _ = Contracts(Task("job", send)).tool_schemas()
    assert not Contract(schema).problems({"order": 7, "email": "a"})
    assert Contract(schema).problems({"order": "7", "email": "a"})


async def fetch(url):
    return url


def test_a_task_is_still_its_function(monkeypatch):
    monkeypatch.setattr(fetch, "__dict__", {})
    assert task(fetch) is fetch and inspect.iscoroutinefunction(fetch)
    assert pickle.loads(pickle.dumps(fetch)) is fetch
    with mock.patch.object(fetch, "enqueue") as enqueue:
        functools.wraps(fetch)(lambda url: url).enqueue("/a")
    enqueue.assert_called_once_with("/a")
    assert isinstance(mock.create_autospec(fetch).enqueue("/a"), mock.Mock)


def test_methods_and_second_names_enqueue_their_own_task():
    class Shop:
        @task
        @staticmethod
        def count(shelf, row):
            return shelf

        async def open(self, hour):
            return hour

    bound, again = task(Shop().open), task(name="again")(Shop.count)
    assert inspect.iscoroutinefunction(bound) and again(1, 2) == 1
    assert [task_of(each).name for each in (Shop.count, again, bound)] == ["count", "again", "open"]
