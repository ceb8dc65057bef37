"""Declares the queries in trees.sql."""

from turnout.store.queries.binding import Db


async def mark_key(db: Db, workflow_id: str, key: str) -> None: ...
