"""Keys read a task's arguments by name, whatever its signature."""

from dataclasses import dataclass
from datetime import date

import pytest

from turnout import Invalid
from turnout.jobs.enqueuer import Enqueuer
from turnout.tasks import Task
from turnout.testing.jobs import Jobs


@dataclass
class Page:
    id: int


def export(c: int, idx: str = "main"): ...
def none_required(c: int = 1, idx: str = "main"): ...
def several(c: int, d: int = 0, *, e: int, idx: str = "main"): ...
def render(page: Page, idx: str = "main", id: int = 0, on: date = date.min): ...
def untyped(c, idx="main"): ...
def spread(*ids: int): ...


@pytest.fixture
def jobs():
    with Jobs() as jobs:
        yield jobs


@pytest.mark.parametrize("option", ["unique", "debounce"])
@pytest.mark.parametrize(
    ("function", "key", "first", "second", "more"),
    [
        (export, "{{ input.c }}-{{ input.idx }}", 1, 2, {}),
        (none_required, "{{ [input.c, input.idx] }}", 1, 2, {}),
        (several, "{{ input.c }}-{{ input.idx }}", 1, 2, {"e": 0}),
        (render, "{{ input.page.id }}-{{ input.idx }}", Page(1), Page(2), {}),
        (untyped, "{{ arguments.c }}-{{ arguments.idx }}", 1, 2, {}),
    ],
)
def test_a_key_reads_any_argument_with_its_default(jobs, option, function, key, first, second, more):
    given = key if option == "unique" else {"key": key, "delay": "1s"}
    enqueue = Enqueuer(Task("job", function, {option: given, "ordered_by": key})).enqueue
    job = enqueue(first, **more)
    assert enqueue(first, idx="main", **more) == job
    others = enqueue(first, idx="a", **more), enqueue(first, idx="b", **more), enqueue(second, **more)
    assert len({each.id for each in (job, *others)}) == 4


@pytest.mark.parametrize(("key", "count"), [("{{ input }}", 2), ("c-{{ input }}", 2), ("{{ input.c }}", 1)])
def test_the_bare_input_counts_optional_arguments(jobs, key, count):
    enqueue = Enqueuer(Task("job", export, {"unique": key})).enqueue
    assert len({enqueue(1, idx=idx).id for idx in "aab"}) == count


def test_a_key_reads_star_args(jobs):
    enqueue = Enqueuer(Task("job", spread, {"unique": "{{ input.ids }}"})).enqueue
    assert len({enqueue(*ids).id for ids in [(), (1,), (1,), (1, 2), (1, 3)]}) == 4


@pytest.mark.parametrize(
    ("function", "key", "argument", "expected"),
    [
        (export, "{{ input.idx }}", 1, "a"),
        (export, "input.c {{ input.c }}", 1, "input.c 1"),
        (export, "{{ input }}", 1, "1"),
        (untyped, "{{ input.idx }}", {"idx": "own"}, "own"),
    ],
)
def test_a_throttle_reads_arguments_but_the_inputs_own_keys_first(jobs, function, key, argument, expected):
    Enqueuer(Task("job", function, {"throttle": {"key": key, "concurrency": 1}})).enqueue(argument, idx="a")
    assert [work.throttle for work in jobs._backend.queue._memory.work()] == [expected]


@pytest.mark.parametrize(
    ("function", "key", "words"),
    [
        (render, "{{ input.id }}", r"Write arguments.id for the argument, or input\['id'\]"),
        (untyped, "{{ input.idx }}", "Write arguments.idx"),
        (render, "{{ input.on }}", "not plain JSON"),
        (export, "{{ arguments.index }}", "no such parameter"),
    ],
)
def test_what_cannot_be_read_is_refused_at_import(function, key, words):
    with pytest.raises(Invalid, match=words):
        Task("job", function, {"unique": key})
