"""When two people's answers to a `human` node agree, so that their approvals add up."""

from collections.abc import Collection, Mapping

from turnout.definition.model.models import HumanNode
from turnout.values import Json, equal

REMARKS = ("note", "comment")


def personal_fields(node: HumanNode) -> list[str]:
    """The fields in which answers may differ."""
    return list(dict.fromkeys([*REMARKS, *node.personal]))


def differences(one: Mapping[str, Json], other: Mapping[str, Json], personal: Collection[str]) -> list[str]:
    """The fields that keep two answers from agreeing. One that only one of them gives is among them."""
    return [
        name
        for name in {**one, **other}
        if name not in personal and not (name in one and name in other and equal(one[name], other[name]))
    ]
