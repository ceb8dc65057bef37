"""What all of the client's HTTP connections share. One that breaks raises `OSError`."""

import os

from turnout import limits

CONNECT_SECONDS = 10
# Longer than any long poll, so that only a dead connection reaches it.
READ_SECONDS = limits.LONG_POLL_SECONDS + 30


class Unsent(OSError):
    """No connection was made, so the request never left. A `lasting` cause, as in TLS, is not waited out."""

    def __init__(self, cause: Exception, wording: object, *, lasting: bool = False) -> None:
        errno = cause.errno if isinstance(cause, ConnectionError) else None
        super().__init__(os.strerror(errno) if errno else str(wording))
        self.lasting = lasting
