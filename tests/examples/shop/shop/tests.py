from decimal import Decimal

import pytest
from asgiref.sync import sync_to_async
from django.db import connection

from shop.models import Entry, Order
from shop.tasks import charge, post, statement
from turnout import RunFailed, hooks, task

pytestmark = pytest.mark.django_db


def test_a_checkout_charges_the_card_and_posts_it(client, turnout_jobs):
    client.post("/checkout", {"customer": "ada", "card": "good", "cents": 1250})
    job = turnout_jobs.assert_enqueued(charge, order_id=Order.objects.get().pk, email="ada@example.com")

    turnout_jobs.run()

    assert job.status == "completed"
    assert Entry.objects.get().balance == 1250


def test_a_flaky_gateway_is_tried_again(turnout_jobs):
    order = Order.objects.create(customer="ada", card="flaky", cents=1250)
    assert charge.enqueue(order.pk, "ada@example.com").result().total == Decimal("12.5")
    assert turnout_jobs.assert_enqueued(charge).attempts == 3


def test_a_declined_card_is_not(turnout_jobs):
    order = Order.objects.create(customer="eve", card="stolen", cents=1)
    with pytest.raises(RunFailed, match="declined"):
        charge.enqueue(order.pk, "eve@example.com").result()
    assert turnout_jobs.assert_enqueued(charge).attempts == 1


def test_entries_add_up(turnout_jobs):
    jobs = post.enqueue_many([{"customer": "ada", "cents": cents} for cents in (1, 2, 3)])
    assert [job.result() for job in jobs] == [1, 3, 6]


def test_a_statement_is_made_once_and_sees_the_orders(turnout_jobs):
    Order.objects.create(customer="ada", card="good", cents=7)
    job = statement.enqueue("ada")
    assert statement.enqueue("ada") == job
    assert job.result() == 7


@task(retry=2)
def clash(pk: int, ctx):
    Entry.objects.create(pk=pk if ctx.attempt == 1 else None, customer="new", balance=0)


@task(retry=2)
async def clash_async(pk: int, ctx):
    await Entry.objects.acreate(pk=pk if ctx.attempt == 1 else None, customer="new", balance=0)


@task(retry=2)
async def clash_in_sql(pk: int, ctx):
    await Entry.objects.acreate(customer="new", balance=0)
    await sync_to_async(lambda: connection.cursor().execute(f"SELECT 1 / {ctx.attempt - 1}"))()


@task(retry=2)
def write_and_fail(pk: int, ctx):
    if ctx.attempt == 1:
        Entry.objects.create(customer="new", balance=0)
        raise ConnectionError


@pytest.mark.parametrize("job", [clash, clash_async, clash_in_sql, write_and_fail])
def test_a_failed_attempt_leaves_the_transaction_usable(job, turnout_jobs, monkeypatch):
    monkeypatch.setattr(hooks, "sync_middleware", {})  # as in a project with no `atomic_jobs`
    job.enqueue(Entry.objects.create(customer="old", balance=0).pk).result()
    assert turnout_jobs.assert_enqueued(job).attempts == 2
    assert sorted(Entry.objects.values_list("customer", flat=True)) == ["new", "old"]
