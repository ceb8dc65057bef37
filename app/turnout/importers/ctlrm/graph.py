"""Convert a template's tasks to nodes.

Each node's output is the whole state that ctlrm keeps between tasks: the last report, the executions so
far, and the specialists who are yet to review. That state is the next node's input.
"""

from collections.abc import Iterator

from turnout import values
from turnout.definition.wording import listing, show
from turnout.importers.conversion import Conversion, checked_yaml
from turnout.importers.ctlrm.formats import ENDINGS, RETURN, Profile, Task, Template, read_template
from turnout.importers.names import Names, node_id, slug
from turnout.importers.templates import Code, failure, source, template
from turnout.values import Json

_JOB = {
    "type": "object",
    "required": ["repo", "instructions"],
    "properties": {
        "repo": {"type": "string", "minLength": 1},
        "base": {"type": "string", "minLength": 1},
        "title": {"type": "string"},
        "instructions": {"type": "string", "minLength": 1},
        "acceptance": {"type": "array", "items": {"type": "string"}},
    },
}
_ASSIGNMENT = """\
The job: {{ run.input.title | default('') }}
{{ run.input.instructions }}
{% for item in run.input.acceptance | default([]) %}
- {{ item }}
{% endfor %}
The input has the last report. Give an outcome, and a summary for whoever is next."""
_TEXT = {"type": "string", "minLength": 1, "maxLength": 16_384}
_PULL_REQUEST = {
    "type": "object",
    "required": ["repository", "number"],
    "properties": {
        "repository": {"type": "string", "pattern": r"^[\w.-]+(/[\w.-]+){1,2}$"},
        "number": {"type": "integer", "minimum": 1},
        "url": {"type": "string", "pattern": r"^https?://[!-~]+$"},
    },
}


def convert(data: Json) -> Conversion:
    ctlrm = read_template(data)
    workflow = _Graph(ctlrm).workflow()
    written = [(workflow["name"], checked_yaml(workflow, "The template"))]
    return Conversion(written, list(_changes(ctlrm)), list(_notes(ctlrm)))


class _Graph:
    def __init__(self, ctlrm: Template) -> None:
        self._ctlrm = ctlrm
        names, conversations = Names("_"), Names("_")
        self._ids = {name: names.take(node_id(name)) for name in ctlrm.tasks}
        for target in (*ENDINGS, RETURN):
            self._ids[target] = names.take("specialists" if target == RETURN else target.partition(":")[2])
        self._start = names.take("start")
        self._conversations = {role: conversations.take(node_id(role)) for role in ctlrm.roles}

    def workflow(self) -> dict[str, Json]:
        ctlrm, ids = self._ctlrm, self._ids
        targets = {target for task in ctlrm.tasks.values() for target in task.transitions.values()}
        state = {"report": None, "executions": 0, "specialist_executions": 0, "tree": Code("workspace.tree")}
        nodes = {self._start: {"kind": "transform", "input": template(state), "next": ids[ctlrm.entry]}}
        nodes |= {ids[name]: self._task(name, task) for name, task in ctlrm.tasks.items()}
        if any(task.specialist_tasks for task in ctlrm.tasks.values()):
            nodes[ids[RETURN]] = self._specialists()
        nodes |= {ids[ending]: _ending(ending) for ending in ENDINGS if ending in targets}
        return {
            "name": slug(ctlrm.name),
            "description": "Imported from a ctlrm template.",
            "input_schema": _JOB,
            "workspace": {"repo": "{{ input.repo }}", "base": "{{ input.base | default('HEAD') }}"},
            # An execution takes at most three steps: its own, the branch's, and the choice of a specialist.
            "limits": {"steps": 3 * ctlrm.limits.max_task_executions + 4},
            "nodes": nodes,
        }

    def _task(self, name: str, task: Task) -> dict[str, Json]:
        role = self._ctlrm.roles[task.role]
        instructions = [template(text) for text in (role.instructions, task.instructions) if text.strip()]
        node: dict[str, Json] = {"kind": role.kind, "label": f"{name} ({task.role})"}
        if role.kind == "agent":
            node["profile"] = role.profile
            node["context"] = (
                {"fresh": True} if task.fresh_session else {"conversation": self._conversations[task.role]}
            )
            node["workspace"] = "read" if task.verify_input else "write"
        if task.max_executions is not None:
            node["max_visits"] = task.max_executions
        node |= {
            "input": template(self._within_limits(task)),
            "prompt": "\n\n".join([*instructions, _ASSIGNMENT]),
            "output_schema": _report_contract(task),
            "output": template(_state_after(name, task)),
        }
        if task.requires_pr:
            node["pull_request"] = "{{ output.pull_request | default(null) }}"
        routes = task.transitions | ({"approved": RETURN} if task.specialist_tasks else {})
        return node | {"next": {outcome: self._ids[target] for outcome, target in routes.items()}}

    def _within_limits(self, task: Task) -> Code:
        limits = self._ctlrm.limits
        caps = {"executions": ("max_task_executions", limits.max_task_executions)}
        if task.optional:
            caps["specialist_executions"] = ("max_specialist_executions", limits.max_specialist_executions)
        checks = [
            f"{failure(f'The run has reached its {limit} of {most}.')} if input.{count} >= {most} else "
            for count, (limit, most) in caps.items()
        ]
        return Code("".join(checks) + "input")

    def _specialists(self) -> dict[str, Json]:
        """Build the condition that sends the run to each specialist, and then on as if just approved."""
        tasks, ids = self._ctlrm.tasks, self._ids
        asked_for = dict.fromkeys(name for task in tasks.values() for name in task.specialist_tasks)
        cases = [(f"input.pending[:1] == {source([name])}", name) for name in asked_for]
        cases += [
            (f"input.requester == {source(name)}", task.transitions["approved"])
            for name, task in tasks.items()
            if task.specialist_tasks
        ]
        *tested, (_, otherwise) = cases
        return {
            "kind": "condition",
            "cases": [{"when": template(Code(test)), "next": ids[target]} for test, target in tested],
            "next": ids[otherwise],
        }


def _report_contract(task: Task) -> dict[str, Json]:
    fields: dict[str, Json] = {"summary": _TEXT}
    rules = []
    if task.requires_pr:
        fields["pull_request"] = _PULL_REQUEST
        rules.append({"if": _outcome_in(task.requires_pr), "then": {"required": ["pull_request"]}})
    if task.specialist_tasks:
        allowed = {"type": "string", "enum": task.specialist_tasks}
        fields["specialists"] = {"type": "array", "uniqueItems": True, "items": allowed}
        fields["specialist_reason"] = _TEXT | {"maxLength": 4096}
        asks = {"required": ["specialists"], "properties": {"specialists": {"minItems": 1}}}
        rules.append({"if": asks, "then": {"required": ["specialist_reason"], **_outcome_in(["approved"])}})
    contract = {"type": "object", "required": ["summary"], "properties": fields}
    return {**contract, "allOf": rules} if rules else contract


def _outcome_in(outcomes: list[str]) -> dict[str, Json]:
    return {"properties": {"outcome": {"enum": outcomes}}}


def _state_after(name: str, task: Task) -> dict[str, Json]:
    report = Code(f"{source({'task': name, 'commit': Code('workspace.commit')})} | merge(output)")
    tree = "workspace.tree"
    if task.verified_outcomes and not task.verify_input:
        edited = f"output.outcome in {source(task.verified_outcomes)} and {tree} != input.tree"
        tree = f"{failure('This outcome needs unchanged files.')} if {edited} else {tree}"
    state: dict[str, Json] = {
        "report": report,
        "executions": Code("input.executions + 1"),
        "specialist_executions": Code("input.specialist_executions" + " + 1" * task.optional),
        "tree": Code(tree),
    }
    if task.optional:
        reviews = Code(f"input.reviews + [{report.source}]")
        pending = Code("input.pending[1:]")
        state |= {"requester": Code("input.requester"), "pending": pending, "reviews": reviews}
    elif task.specialist_tasks:
        automatic = "".join(
            f" + ({source([specialist])} if workspace.lines > {lines} else [])"
            for specialist, lines in task.specialist_above_lines.items()
        )
        pending = Code(f"(output.specialists | default([]){automatic}) | unique")
        state |= {"requester": name, "pending": pending, "reviews": [report]}
    return state


def _ending(ending: str) -> dict[str, Json]:
    status = ending.partition(":")[2]
    if status == "failed":
        message = "{{ input.report.task }}: {{ input.report.outcome }}. {{ input.report.summary }}"
        return {"kind": "exit", "fail": message}
    result = {"status": status, "report": Code("input.report"), "branch": Code("workspace.branch")}
    return {"kind": "exit", "input": template(result)}


def _changes(ctlrm: Template) -> Iterator[str]:
    """Say where the imported template does not behave as it does in ctlrm."""
    by_agents = {name: task for name, task in ctlrm.tasks.items() if ctlrm.roles[task.role].kind == "agent"}
    if verifying := [name for name, task in by_agents.items() if task.verify_input]:
        yield (
            f"Tasks that verify their input ({listing(verifying)}) get a checkout that is thrown away. "
            "An edit there is dropped, where ctlrm refuses the report."
        )
    if partly := [
        name for name, task in by_agents.items() if task.verified_outcomes and not task.verify_input
    ]:
        yield (
            f"In {listing(partly)}, a verified outcome after an edit fails the step. "
            "ctlrm refuses the report, and lets the agent try again."
        )
    if any(task.specialist_tasks for task in ctlrm.tasks.values()):
        yield "A request past max_specialist_executions fails the run, where ctlrm refuses the report."
    if publishing := [name for name, task in ctlrm.tasks.items() if task.requires_pr]:
        yield (
            f"In {listing(publishing)}, the run's branch is already in its `repo`, and the checkout has "
            "none of your remotes. Give the remote's URL as `repo`, or name it in the job's instructions."
        )
    for name, profile in _used_profiles(ctlrm):
        if profile.input_mode == "manual":
            yield f"The profile {show(name)} runs unattended. In ctlrm, a person pastes in each assignment."


def _notes(ctlrm: Template) -> Iterator[str]:
    yield (
        'A job is a run\'s input: {"repo": PATH or URL, "instructions": TEXT}, '
        "and optionally title, acceptance and base."
    )
    for name, profile in _used_profiles(ctlrm):
        started = values.dumps([profile.executable, *profile.arguments])
        yield (
            f"Profiles live with the worker. Give `turnout agent` one named {show(name)}, with the provider "
            f"{profile.provider}. ctlrm started it as {started}."
        )
    yield (
        "What a task leaves uncommitted is committed for it. Caps count visits, not attempts after a crash, "
        "and a run that reaches one fails rather than blocks. Reports are results, so an instruction to "
        "use ctlrm's commands or records directory needs rewording."
    )


def _used_profiles(ctlrm: Template) -> list[tuple[str, Profile]]:
    used = {role.profile for role in ctlrm.roles.values()}
    return [(name, profile) for name, profile in ctlrm.profiles.items() if name in used]
