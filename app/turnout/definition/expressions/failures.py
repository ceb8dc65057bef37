"""The ways in which an expression fails."""

from turnout.definition.wording import path_step, suggest, type_name
from turnout.values import Json


class ExpressionError(Exception):
    """An expression cannot be compiled or evaluated. The text names the cause."""


class Missing(ExpressionError):
    """A value that is not there, which `default` and `is defined` can cover."""


class MissingKey(Missing):
    """Worded only when it is shown, because most are covered and a spelling suggestion is slow."""

    def __init__(self, owner: str, container: Json, key: Json) -> None:
        self.owner, self.container, self.key = owner, container, key

    def __str__(self) -> str:
        head = f"{self.owner}{path_step(self.key)} is missing"
        if isinstance(self.container, dict) and self.container:
            return f"{head}.{suggest(str(self.key), self.container, 'The keys there are')}"
        if isinstance(self.container, dict):
            return f"{head}: {self.owner} is an empty object."
        if isinstance(self.container, list):
            return f"{head}: {self.owner} is a list of length {len(self.container)}."
        return f"{head}: {self.owner} is {type_name(type(self.container))}."
