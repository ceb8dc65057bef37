"""One Interlock definition, as the body of a Turnout workflow."""

from functools import partial

from turnout.definition.wording import Path, json_path, show
from turnout.errors import Problem
from turnout.importers.conversion import refusal
from turnout.importers.interlock import failures, operations, paths, requests, schemas, waits, wiring
from turnout.importers.interlock import formats as il
from turnout.importers.interlock.bindings import Binder, Unconvertible
from turnout.importers.interlock.budget import budget
from turnout.importers.interlock.layout import Layout
from turnout.importers.interlock.surroundings import Surroundings
from turnout.importers.templates import Code, duration, member, template
from turnout.values import Json

Fields = dict[str, Json]

_LEADING = ("kind", "label", "input", "input_schema")
_TRAILING = ("output_schema", "output", "cases", "next", "on_failure", "position")
_RANKS = {key: at - len(_LEADING) for at, key in enumerate((*_LEADING, "", *_TRAILING))}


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
        self._unread(None, definition)
        body = self._body(wiring.entry_of(definition))
        if self._problems:
            raise refusal(self._around.title, self._problems)
        visits = set(map(layout.first, definition.nodes))
        steps, exact = budget(self._made, self._starts, visits, definition.max_steps)
        if not exact:
            self._change(
                None,
                f"added nodes count as steps, so the limit is {steps}, not {definition.max_steps}. "
                "A loop may go round more often before it is stopped.",
            )
        limits = {} if steps == 1000 else {"limits": {"steps": steps}}
        return self._contracts(None, definition.input_schema, definition.output_schema) | limits | body

    def _body(self, start: il.Node) -> Fields:
        """The nodes of the workflow itself or of one batch, starting with the first to run."""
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
        return {"nodes": {id: _tidy(fields) for id, fields in nodes.items()}}

    def _convert(self, node: il.Node, nodes: dict[str, Fields]) -> None:
        layout = self._layout
        self._unread(node, node)
        first = nodes[layout.first(node)] = {"kind": "transform"}
        own = nodes[layout.own(node)] = nodes.get(layout.own(node), {})
        last = nodes[layout.last(node)] = nodes.get(layout.last(node), {"kind": "transform"})
        own |= self._operation(node) | self._appearance(node)
        if first is not own:
            first["next"] = layout.own(node)
        if last is not own:
            own["next"] = layout.last(node)

        if node.input_bindings is not None:
            first["input"] = self._bound(node, node.input_bindings, "input")
        first |= self._contracts(node, layout.input_schemas[node.id], {})
        checker = last if layout.checks_late(node) else own
        if isinstance(node, il.Wait) and "each" in own:
            checker = own["each"]
        checker |= self._contracts(node, {}, layout.output_schema(node))
        if isinstance(node, il.Operation) and node.output_bindings is not None:
            last["output"] = self._bound(node, node.output_bindings, "output")

        if routing := wiring.routing_of(node):
            last |= self._branches(node, routing, nodes)
        elif not isinstance(node, il.Exit):
            last["next"] = self._next(node, "complete" if isinstance(node, il.Batch) else "default")
        if wiring.routes_failure(node):
            own["on_failure"] = self._detour(node, "failed", "failed", failures.of_operation(node), nodes)
            if layout.checks_late(node):
                rejection = failures.of_result(node, Code(member("nodes", layout.first(node))))
                last["on_failure"] = self._detour(node, "failed", "rejected", rejection, nodes)
        if milliseconds := wiring.time_limit(node):
            own["deadline"] = duration(milliseconds)
            own["on_failure"] = self._detour(node, "timeout", "timeout", failures.TIMEOUT, nodes)

    def _operation(self, node: il.Node) -> Fields:
        match node:
            case il.Exit():
                return {"kind": "exit"}
            case il.Agent():
                if node.unclaimed_timeout_ms:
                    self._change(
                        node, "its unclaimed timeout is now a deadline, which also ends claimed work."
                    )
                self._unread(node, node.context)
                if (folder := self._folder(node, node.cwd)) is not None:
                    self._around.findings.notes.append(f"{self._where(node)}: its prompt names its cwd.")
                return operations.agent(node, [self._prompt(id) for id in node.prompt_ids], folder)
            case il.Script():
                return self._script(node, node, self._folder(node, node.cwd))
            case il.Fetch():
                return requests.request(node)
            case il.Wait(timing=il.Poll() as poll):
                return self._poll(node, poll)
            case il.Wait(timing=il.Pause() | il.Until() as timing):
                return waits.pause(timing)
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
        self._unread(node, check)
        folder = self._folder(node, check.cwd) if isinstance(check, il.Program) else None
        is_bound = isinstance(folder, Code)
        if isinstance(check, il.Program):
            fields = self._script(node, check, Code("run.input.cwd") if is_bound else folder)
        else:
            fields = requests.request(check)
        polling = waits.polling(poll, fields, "run.input.input" if is_bound else "run.input")
        call = {"kind": "workflow", "workflow": self._around.adopt(self._layout.own(node), polling)}
        return waits.with_folder(call, folder) if is_bound else call

    def _folder(self, node: il.Node, own: il.Folder | None) -> Json:
        """The node's `cwd`, or else the workflow's: as text, or as the `Code` that gives it."""
        cwd = own or self._definition.cwd
        if not cwd or isinstance(cwd, str):
            return cwd or None
        binder = Binder(node, "input", self._layout, self._around.is_root, partial(self._change, node))
        return binder.build({"cwd": cwd})["cwd"]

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
            cases.append(paths.test(routing.path, case.equals) | {"next": target})
        if routing.default is not None:
            return {"kind": "condition", "cases": cases, "next": self._next(node, routing.default)}
        unmatched = self._layout.added(node, "unmatched")
        found = template(Code(f"{paths.lookup('input', routing.path)} | tojson"))
        nodes[unmatched] = {"kind": "exit", "fail": f"No case matches {found}."}
        return {"kind": "condition", "cases": cases, "next": unmatched}

    def _detour(
        self, node: il.Node, port: str, role: str, route: failures.Route, nodes: dict[str, Fields]
    ) -> dict[str, str]:
        """An `on_failure` that leads to a port's target, through a node that builds what the port carries."""
        id = self._layout.added(node, role)
        nodes[id] = {"kind": "transform", "input": template(route.report), "next": self._next(node, port)}
        return dict.fromkeys(route.codes, id)

    def _next(self, node: il.Node, port: str) -> str | None:
        target = self._layout.target(node, port)
        return self._layout.first(target) if target else None

    def _bound(self, node: il.Node, bindings: il.Bindings, data: str) -> Json:
        binder = Binder(node, data, self._layout, self._around.is_root, partial(self._change, node))
        return template(binder.build(bindings))

    def _contracts(self, node: il.Node | None, input: il.Schema, output: il.Schema) -> Fields:
        given = {"input_schema": input, "output_schema": output}
        change = partial(self._change, node)
        return {field: kept for field, each in given.items() if (kept := schemas.contract(each, change))}

    def _unread(self, node: il.Node | None, model: il.Model) -> None:
        self._around.findings.unread(self._where(node), model, later_format=self._around.later_format)

    def _change(self, node: il.Node | None, sentence: str) -> None:
        self._around.findings.changes.append(f"{self._where(node)}: {sentence}")

    def _where(self, node: il.Node | None) -> str:
        return f"{self._around.title}, node {show(node.id)}" if node else self._around.title


def _tidy(fields: Fields) -> Fields:
    """The fields in the order in which they take effect."""
    kept = [key for key in fields if key != "next" or fields[key] is not None]
    return {key: fields[key] for key in sorted(kept, key=lambda key: _RANKS.get(key, 0))}
