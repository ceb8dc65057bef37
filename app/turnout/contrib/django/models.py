"""No models: Django sends the signals of `migrate` and `flush` only to an app that has this module."""
