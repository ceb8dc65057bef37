"""Which addresses a host that comes from run data may reach."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from aiohttp import AddrInfoType

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some versions of Python call the first three global. The last is Azure's own service for its machines.
_NOT_PUBLIC = [ip_network(n) for n in ("192.0.0.0/24", "192.88.99.0/24", "3fff::/20", "168.63.129.16/32")]


class NotPublic(OSError):
    """An address was refused. The text is constant, so that it survives when several of them are."""

    def __init__(self) -> None:
        super().__init__("the address is not public")


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if carried := address.ipv4_mapped or address.sixtofour:
            return is_public(carried)
        if address not in _GLOBAL_UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in n for n in _NOT_PUBLIC)


def public_socket(dialled: AddrInfoType) -> socket.socket:
    """Make a socket only for a public address. It is checked as it is dialled, so DNS cannot change it."""
    family, kind, protocol, _, (host, *_) = dialled
    try:
        allowed = is_public(ip_address(host))
    except ValueError:
        allowed = False
    if not allowed:
        raise NotPublic
    return socket.socket(family, kind, protocol)
