from django.db import transaction
from django.http import JsonResponse
from django.urls import path

from shop.models import Order
from shop.tasks import charge, statement
from turnout import RunFailed


def checkout(request):
    order = Order.objects.create(
        customer=request.POST["customer"], card=request.POST["card"], cents=int(request.POST["cents"])
    )
    job = charge.using(priority=3).enqueue(order.pk, email=f"{order.customer}@example.com", urgent=True)
    if order.cents > 100_000:
        transaction.set_rollback(True)
        return JsonResponse({"error": "That is over the limit."}, status=400)
    return JsonResponse({"job": job.id})


@transaction.non_atomic_requests
def receipt(request, job):
    try:
        return JsonResponse(charge.job(job).result(timeout=30).model_dump())
    except RunFailed as failure:
        return JsonResponse({"error": failure.run.error.message}, status=402)


@transaction.non_atomic_requests
async def ask_for_statement(request, customer):
    job = await statement.using(delay=request.POST.get("delay")).aenqueue(customer)
    return JsonResponse({"job": job.id})


urlpatterns = [
    path("checkout", checkout),
    path("receipts/<job>", receipt),
    path("statements/<customer>", ask_for_statement),
]
