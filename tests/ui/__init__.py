"""A package, so that the browser, whose event loop would get in the way of async tests, closes after it."""
