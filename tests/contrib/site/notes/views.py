from django.db import transaction
from django.http import HttpResponse
from django.urls import path

from notes.tasks import write


def failing(request):
    write.enqueue("from a failing view")
    raise ValueError


@transaction.non_atomic_requests
async def async_view(request):
    return HttpResponse((await write.aenqueue("from an async view")).id)


urlpatterns = [path("failing", failing), path("async", async_view)]
