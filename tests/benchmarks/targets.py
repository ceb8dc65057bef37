"""What Turnout's figures are held to."""

import operator
from dataclasses import dataclass

WORKFLOW_PEERS = ("absurd", "dbos", "procrastinate")
PEERS = (*WORKFLOW_PEERS, "pgqueuer", "oban")  # The last two run only single jobs.
MEMORY_MB = 200

_HOLDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass(frozen=True)
class Target:
    """A bound on a figure or, with `of`, on its ratio to the best figure of that name among `systems`."""

    figure: str
    relation: str
    bound: float
    of: str | None = None
    systems: tuple[str, ...] = ("turnout",)

    def __str__(self):
        if self.of is None:
            return f"{self.relation} {self.bound:g}"
        whose = "the fastest peer's" if len(self.systems) > 1 else f"{self.systems[0]}'s"
        return f"{self.relation} {self.bound:.3g}x {whose} {self.of}"

    def ratio(self, medians):
        others = [medians[self.of, system].value for system in self.systems if (self.of, system) in medians]
        if not others or (self.figure, "turnout") not in medians:
            return None
        return medians[self.figure, "turnout"].value / (max if self.relation == "at least" else min)(others)

    def is_met(self, medians):
        """None when a figure that could change the answer was not measured."""
        own = medians.get((self.figure, "turnout"))
        value = self.ratio(medians) if self.of else own and own.value
        if value is None:
            return None
        met = _HOLDS[self.relation](value, self.bound)
        unmeasured = self.of and any((self.of, system) not in medians for system in self.systems)
        return None if met and unmeasured else met
