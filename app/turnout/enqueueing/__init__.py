"""The backends of an enqueue: an application's own connection, the database, and the server."""
