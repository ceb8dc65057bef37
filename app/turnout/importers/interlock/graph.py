"""Convert one Interlock definition to the body of a Turnout workflow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from turnout.definition.wording import Path, json_path, show
from turnout.errors import Problem
from turnout.importers.conversion import refusal
from turnout.importers.interlock import formats as il
from turnout.importers.interlock import operations, schemas, wiring
from turnout.importers.interlock.bindings import Binder, Unconvertible, condition_case, lookup
from turnout.importers.interlock.layout import Layout, step_limit
from turnout.importers.templates import Code, duration, member, template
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
Fields = dict[str, Json]

_LEADING = ("kind", "label", "input", "input_schema")
_TRAILING = ("output_schema", "output", "cases", "next", "on_failure", "position")
_RANKS = {key: at - len(_LEADING) for at, key in enumerate((*_LEADING, "", *_TRAILING))}


@dataclass
class Findings:
    """What an import reports: `changes` in behaviour, and `notes` that need no consent."""

    changes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def report_unknown_keys(self, where: str, model: il.Model, *, later_format: bool) -> None:
        """Report the keys that are not modelled. Only a later format can give them a meaning."""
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
    """What a converter needs of its import. `child` and `add_generated` return the name of what they add."""

    title: str
    is_root: bool
    later_format: bool
    prompts: Mapping[str, il.SavedPrompt]
    findings: Findings
    child: Callable[[il.Reference], str]
    add_generated: Callable[[str, dict[str, Json]], str]


class Converter:
    def __init__(self, definition: il.Definition, at: Path, around: Surroundings) -> None:
        if problems := wiring.problems(definition, at):
            raise refusal(around.title, problems)
        self._definition, self._at, self._around = definition, at, around
        self._layout = Layout(definition)
        self._made: dict[str, Fields] = {}
        self._starts: list[str] = []
        self._problems: list[Problem] = []

    def fields(self) -> Fields:
        definition, layout = self._definition, self._layout
        self._report_unknown_keys(None, definition)
        body = self._body(wiring.entry_of(definition))
        if self._problems:
            raise refusal(self._around.title, self._problems)
        visits = set(map(layout.first, definition.nodes))
        steps, exact = step_limit(self._made, self._starts, visits, definition.max_steps)
        if not exact:
            self._change(
                None,
                f"added nodes count as steps, so the limit is {steps}, not {definition.max_steps}. "
                "A loop may go round more often before it is stopped.",
            )
        limits = {} if steps == 1000 else {"limits": {"steps": steps}}
        return self._contracts(None, definition.input_schema, definition.output_schema) | limits | body

    def _body(self, start: il.Node) -> Fields:
        """Convert the nodes of the workflow itself or of one batch, starting with the first to run."""
        self._starts.append(self._layout.first(start))
        members = [
            (at, node) for at, node in enumerate(self._definition.nodes) if node.batch_id == start.batch_id
        ]
        nodes: dict[str, Fields] = {}
        for at, node in sorted(members, key=lambda each: each[1] is not start):
            try:
                self._convert(node, nodes)
            except Unconvertible as error:
                place = json_path((*self._at, "nodes", at))
                self._problems.append(Problem(f"Node {show(node.id)} {error}", place))
        self._made |= nodes
        return {"nodes": {id: _in_field_order(fields) for id, fields in nodes.items()}}

    def _convert(self, node: il.Node, nodes: dict[str, Fields]) -> None:
        layout = self._layout
        self._report_unknown_keys(node, node)
        first = nodes[layout.first(node)] = {"kind": "transform"}
        own = nodes[layout.own(node)] = nodes.get(layout.own(node), {})
        last = nodes[layout.last(node)] = nodes.get(layout.last(node), {"kind": "transform"})
        own |= self._operation(node) | self._appearance(node)
        if first is not own:
            first["next"] = layout.own(node)
        if last is not own:
            own["next"] = layout.last(node)

        if node.input_bindings is not None:
            first["input"] = template(self._bind(node, node.input_bindings, "input"))
        first |= self._contracts(node, layout.input_schemas[node.id], {})
        checker = last if layout.checks_late(node) else own
        if isinstance(node, il.Wait) and "each" in own:
            checker = own["each"]
        checker |= self._contracts(node, {}, layout.output_schema(node))
        if isinstance(node, il.Operation) and node.output_bindings is not None:
            last["output"] = template(self._bind(node, node.output_bindings, "output"))

        if routing := wiring.routing_of(node):
            last |= self._branches(node, routing, nodes)
        elif not isinstance(node, il.Exit):
            last["next"] = self._next(node, "complete" if isinstance(node, il.Batch) else "default")
        route_failure = partial(self._failure_route, node, nodes)
        if wiring.routes_failure(node):
            own["on_failure"] = route_failure("failed", "failed", operations.failure_route(node))
            if layout.checks_late(node):
                rejection = operations.rejection_route(node, Code(member("nodes", layout.first(node))))
                last["on_failure"] = route_failure("failed", "rejected", rejection)
        if milliseconds := wiring.time_limit(node):
            own["deadline"] = duration(milliseconds)
            own["on_failure"] = route_failure("timeout", "timeout", operations.TIMEOUT_ROUTE)

    def _operation(self, node: il.Node) -> Fields:
        match node:
            case il.Exit():
                return {"kind": "exit"}
            case il.Agent():
                if node.unclaimed_timeout_ms:
                    self._change(
                        node, "its unclaimed timeout is now a deadline, which also ends claimed work."
                    )
                self._report_unknown_keys(node, node.context)
                if (folder := self._folder(node, node.cwd)) is not None:
                    self._around.findings.notes.append(f"{self._where(node)}: its prompt names its cwd.")
                return operations.agent(node, [self._prompt(id) for id in node.prompt_ids], folder)
            case il.Script():
                return self._script(node, node, self._folder(node, node.cwd))
            case il.Fetch():
                return operations.request(node)
            case il.Wait(timing=il.Poll() as poll):
                return self._poll(node, poll)
            case il.Wait(timing=il.Pause() | il.Until() as timing):
                return operations.pause(timing)
            case il.Call():
                return self._call(node)
            case il.Map():
                return operations.fan_out(node, {"kind": "workflow", "workflow": self._around.child(node)})
            case il.Batch():
                start = self._layout.target(node, "item")
                assert start is not None
                return operations.fan_out(node, self._body(start))
        return {"kind": "transform"}

    def _prompt(self, id: str) -> il.SavedPrompt:
        if id not in self._around.prompts:
            raise Unconvertible(f"uses the saved prompt {show(id)}, which only a bundle carries. Export one.")
        return self._around.prompts[id]

    def _script(self, node: il.Node, program: il.Program, folder: Json) -> Fields:
        if "INTERLOCK_" in program.command:
            self._change(node, "the script mentions an INTERLOCK_ variable, and Turnout sets none of those.")
        if program.language == "javascript":
            self._around.findings.notes.append("JavaScript needs `node` on the workers' PATH.")
        return operations.script(program, folder)

    def _poll(self, node: il.Wait, poll: il.Poll) -> Fields:
        check = poll.check
        self._report_unknown_keys(node, check)
        folder = self._folder(node, check.cwd) if isinstance(check, il.Program) else None
        is_bound = isinstance(folder, Code)
        if isinstance(check, il.Program):
            fields = self._script(node, check, Code("run.input.cwd") if is_bound else folder)
        else:
            fields = operations.request(check)
        polling = operations.polling(poll, fields, "run.input.input" if is_bound else "run.input")
        call = {"kind": "workflow", "workflow": self._around.add_generated(self._layout.own(node), polling)}
        return operations.with_folder(call, folder) if is_bound else call

    def _folder(self, node: il.Node, own: il.Folder | None) -> Json:
        """Return the node's `cwd`, or else the workflow's: as text, or as the `Code` that gives it."""
        cwd = own or self._definition.cwd
        if not cwd or isinstance(cwd, str):
            return cwd or None
        return self._bind(node, {"cwd": cwd}, "input")["cwd"]

    def _call(self, node: il.Call) -> Fields:
        fields: Fields = {"kind": "workflow", "workflow": self._around.child(node)}
        if node.mode == "detached":
            self._change(node, "the run now waits for this detached child, and fails with it.")
            started = {"runId": Code("step.id"), "workflowId": node.workflow_id, "version": node.version}
            fields["output"] = template(started)
        return fields

    def _appearance(self, node: il.Node) -> Fields:
        fields: Fields = {}
        if (id := self._layout.own(node)) != node.id:
            self._around.findings.notes.append(f"{self._where(node)}: its id is now {show(id)}.")
        if node.label not in ("", id):
            fields["label"] = node.label
        if any(each.position.x or each.position.y for each in self._definition.nodes):
            fields["position"] = {"x": node.position.x, "y": node.position.y}
        return fields

    def _branches(self, node: il.Node, routing: il.Routing, nodes: dict[str, Fields]) -> Fields:
        cases = []
        for case in routing.cases:
            if (target := self._next(node, case.port)) is None:
                target = self._layout.added(node, "done")
                nodes[target] = {"kind": "exit"}
            cases.append(condition_case(routing.path, case.equals) | {"next": target})
        if routing.default is not None:
            return {"kind": "condition", "cases": cases, "next": self._next(node, routing.default)}
        unmatched = self._layout.added(node, "unmatched")
        found = template(Code(f"{lookup('input', routing.path)} | tojson"))
        nodes[unmatched] = {"kind": "exit", "fail": f"No case matches {found}."}
        return {"kind": "condition", "cases": cases, "next": unmatched}

    def _failure_route(
        self, node: il.Node, nodes: dict[str, Fields], port: str, role: str, route: operations.FailureRoute
    ) -> dict[str, str]:
        """Build an `on_failure` that reaches a port's target through a node that builds its report."""
        id = self._layout.added(node, role)
        nodes[id] = {"kind": "transform", "input": template(route.report), "next": self._next(node, port)}
        return dict.fromkeys(route.codes, id)

    def _next(self, node: il.Node, port: str) -> str | None:
        target = self._layout.target(node, port)
        return self._layout.first(target) if target else None

    def _bind(self, node: il.Node, bindings: il.Bindings, data: str) -> Fields:
        change = partial(self._change, node)
        return Binder(node, data, self._layout, self._around.is_root, change).build(bindings)

    def _contracts(self, node: il.Node | None, input: il.Schema, output: il.Schema) -> Fields:
        given = {"input_schema": input, "output_schema": output}
        change = partial(self._change, node)
        return {field: kept for field, each in given.items() if (kept := schemas.contract(each, change))}

    def _report_unknown_keys(self, node: il.Node | None, model: il.Model) -> None:
        around = self._around
        around.findings.report_unknown_keys(self._where(node), model, later_format=around.later_format)

    def _change(self, node: il.Node | None, sentence: str) -> None:
        self._around.findings.changes.append(f"{self._where(node)}: {sentence}")

    def _where(self, node: il.Node | None) -> str:
        return f"{self._around.title}, node {show(node.id)}" if node else self._around.title


def _in_field_order(fields: Fields) -> Fields:
    """Sort a node's fields into the order in which they take effect, and drop an empty `next`."""
    kept = [key for key in fields if key != "next" or fields[key] is not None]
    return {key: fields[key] for key in sorted(kept, key=lambda key: _RANKS.get(key, 0))}
