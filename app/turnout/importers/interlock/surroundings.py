"""What converting one definition needs from the rest of an import, and what it reports back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from turnout.definition.wording import show
from turnout.importers.interlock import formats as il
from turnout.values import Json

# Settings of later Interlock releases that have no counterpart, and what happens without each.
_LOST = {
    "continueAsNew": "the run ends here, and no new one starts",
    "continuityGroup": "any claimant may take the work",
    "executor": "no agent is launched, so run `turnout agent` or connect a harness",
    "maxLeaseExpiries": "an expired lease uses up one of the attempts",
    "resources": "work that shares a resource may run at the same time",
    "resultRules": "results are checked against the output schema only",
    "tier": "the claimant chooses the model",
}


@dataclass
class Findings:
    """`changes` are behaviour that cannot be kept. `notes` are worth knowing, and need no consent."""

    changes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def unread(self, where: str, model: il.Model, *, later_format: bool) -> None:
        """Report the keys that the formats do not model. Only a later format can give them a meaning."""
        for key, value in (model.model_extra or {}).items():
            if value in (None, "", [], {}):
                continue
            if key in _LOST:
                self.changes.append(f"{where}: {show(key)} is left out: {_LOST[key]}.")
            elif later_format:
                self.changes.append(f"{where}: {show(key)} is left out: Turnout does not know it.")
            else:
                self.notes.append(f"{where}: the unknown key {show(key)} is ignored.")


@dataclass(frozen=True)
class Surroundings:
    """`child` converts a workflow that a node calls, and `adopt` adds a new one. Both give its name."""

    title: str
    is_root: bool
    later_format: bool
    prompts: Mapping[str, il.SavedPrompt]
    findings: Findings
    child: Callable[[il.Reference], str]
    adopt: Callable[[str, dict[str, Json]], str]
