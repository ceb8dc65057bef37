"""Moments as people write them."""

from datetime import datetime

LATEST = datetime.fromisoformat("9000-01-01T00:00Z").timestamp()


def instant(written: object) -> float:
    """Seconds since the epoch. A time without a zone could be any of several, so it is refused."""
    try:
        moment = datetime.fromisoformat(written.strip()) if isinstance(written, str) else None
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is None or moment.timestamp() > LATEST:
        shown = repr(written)[:100]
        raise ValueError(
            f"{shown} is not a time with a zone, such as 2030-01-31T09:00:00Z or 2030-01-31T10:00+01:00"
        )
    return max(moment.timestamp(), 0)
