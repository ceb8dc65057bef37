import logging
from decimal import Decimal

from django.db import transaction
from django.db.models import Sum
from pydantic import BaseModel

import turnout
from shop import gateway
from shop.models import Entry, Order
from turnout import Fatal, Retry, task

log = logging.getLogger(__name__)


class Receipt(BaseModel):
    to: str
    total: Decimal
    urgent: bool


@turnout.middleware
def atomic_jobs(attempt: turnout.Attempt):
    """Give each sync job a transaction, as ATOMIC_REQUESTS gives each view."""
    if attempt.is_async:
        yield
    else:
        with transaction.atomic():
            yield


@task(retry={"attempts": 5, "delay": "0.05s"}, retry_on=[ConnectionError])
def charge(order_id: int, email: str, ctx, urgent: bool = False) -> Receipt:
    order = Order.objects.get(pk=order_id)
    post.enqueue(order.customer, order.cents)  # It is rolled back with an attempt that fails.
    log.info("Charging order %d", order_id)
    match gateway.charge(order.card, ctx.attempt):
        case "declined":
            raise Fatal("The card was declined.")
        case "busy":
            raise Retry("The gateway is busy.", after="0.05s")
    return Receipt(to=email, total=Decimal(order.cents) / 100, urgent=urgent)


@task(ordered_by="account-{{ input.customer }}", retry_safe=True)
def post(customer: str, cents: int) -> int:
    """Add to a balance. It needs no lock, as one customer's jobs run one at a time."""
    last = Entry.objects.filter(customer=customer).last()
    return Entry.objects.create(customer=customer, balance=cents + (last.balance if last else 0)).balance


@task(unique="{{ input }}", queue="reports")
async def statement(customer: str) -> int:
    return (await Order.objects.filter(customer=customer).aaggregate(total=Sum("cents", default=0)))["total"]


@task(cron="0 3 * * *", timezone="Europe/Paris")
def remove_empty_orders() -> None:
    Order.objects.filter(cents=0).delete()
