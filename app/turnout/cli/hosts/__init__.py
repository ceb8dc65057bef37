"""The long-lived processes behind the commands: the server, the worker and the temporary server."""
