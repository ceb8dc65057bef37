import json

import pytest


@pytest.fixture
def send(http):
    """Like `http.request`, but the body may hold what httpx will not write: NaN, and lone surrogates."""

    def send(method, path, body=None, **options):
        return http.request(method, path, content=None if body is None else json.dumps(body), **options)

    return send
