"""Filters, tests and functions are Python functions whose annotations say which JSON types they take."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from types import UnionType
from typing import TypeVar, get_args, get_origin

from turnout.definition.expressions.frame import Evaluate, ExpressionError, Frame, constant
from turnout.definition.wording import show, suggest, type_name
from turnout.values import Json

_Implementation = TypeVar("_Implementation", bound=Callable[..., Json])


class Function:
    """A filter, test or function. Its implementation takes the frame first, and charges it for its work."""

    def __init__(self, title: str, implementation: Callable[..., Json]) -> None:
        self.title = title
        self.implementation = implementation

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.Signature(list(inspect.signature(self.implementation).parameters.values())[1:])

    def call(self, positional: Sequence[Evaluate], named: Mapping[str, Evaluate]) -> Evaluate:
        try:
            given = self._signature.bind(*positional, **named).arguments
        except TypeError as error:
            raise ExpressionError(f"{self.title} is called wrongly: {error}.") from None
        arguments: list[Evaluate] = []
        for name, parameter in self._signature.parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                arguments += [self._checked(parameter, argument) for argument in given.get(name, ())]
            elif name in given:
                arguments.append(self._checked(parameter, given[name]))
            else:
                arguments.append(constant(parameter.default))
        implementation = self.implementation
        if len(arguments) == 1:
            only = arguments[0]
            return lambda frame: implementation(frame, only(frame))
        return lambda frame: implementation(frame, *[argument(frame) for argument in arguments])

    def _checked(self, parameter: inspect.Parameter, argument: Evaluate) -> Evaluate:
        annotation = parameter.annotation
        if annotation is Json or annotation is parameter.empty:
            return argument
        options = get_args(annotation) if isinstance(annotation, UnionType) else (annotation,)
        accepted = [get_origin(option) or option for option in options]

        def checked(frame: Frame) -> Json:
            value = argument(frame)
            if type(value) in accepted:
                return value
            names = dict.fromkeys(map(type_name, accepted))
            wanted = "a whole number" if accepted == [int] else " or ".join(names)
            role = "" if parameter.name == "value" else f" as {show(parameter.name)}"
            raise ExpressionError(f"{self.title} takes {wanted}{role}, not {show(value)}.")

        return checked


class Table:
    """An allow-list of functions of one sort. `special` names those that the compiler handles itself."""

    def __init__(self, sort: str, special: Sequence[str] = ()) -> None:
        self.sort = sort
        self.names = list(special)
        self._functions: dict[str, Function] = {}

    def add(self, *names: str) -> Callable[[_Implementation], _Implementation]:
        def register(implementation: _Implementation) -> _Implementation:
            self.names += names
            self._functions |= {name: Function(f'the {self.sort} "{name}"', implementation) for name in names}
            return implementation

        return register

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            raise ExpressionError(f"there is no {self.sort} {show(name)}.{suggest(name, self.names)}")
        return self._functions[name]
