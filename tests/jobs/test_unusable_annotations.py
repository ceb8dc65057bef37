"""A parameter whose class cannot be stored."""

import pytest

from turnout import Invalid, task, tasks
from turnout.worker.tasks.info import describe


def one(order: "Order"): ...
def several(user: int, order: "list[Order] | None"): ...


class Order: ...


@pytest.mark.parametrize("function", [one, several])
def test_a_class_with_no_json_form_is_named_with_its_place_and_what_to_do(function):
    arguments = [1, Order()][-function.__code__.co_argcount :]
    job = task(function)
    for use in (lambda: describe(tasks.task_of(job)), lambda: job.enqueue(*arguments)):
        with pytest.raises(Invalid, match="stored as JSON, so pass an id or plain data") as refused:
            use()
        message = refused.value.message
        assert message.startswith(f'{__file__}:{function.__code__.co_firstlineno}: The annotation of "order"')
        assert f": {__name__}.Order has no" in message and "arbitrary_types" not in message
