"""The service as one caller may use it. Every interface gets its operations from here."""

from weakref import WeakKeyDictionary

from cachetools import LRUCache

from turnout.service.access.roles import Caller
from turnout.service.access.visibility import LimitedStore
from turnout.service.core import Service

_REMEMBERED_TOKENS = 256
_limited: WeakKeyDictionary[Service, LRUCache[str, Service]] = WeakKeyDictionary()


def service_for(caller: Caller | None, service: Service) -> Service:
    """For a token that is limited to queues, the same operations on a store that shows only its trees."""
    if caller is None or caller.queues is None:
        return service
    if (by_token := _limited.get(service)) is None:
        by_token = _limited[service] = LRUCache(_REMEMBERED_TOKENS)
    if (limited := by_token.get(caller.id)) is None:
        limited = by_token[caller.id] = Service(LimitedStore(service.store, caller))
        limited.polls.close_with(service.polls)
        limited.readiness = service.readiness
    return limited
