"""Where an imported template does not behave as it does in ctlrm."""

from collections.abc import Iterator

from turnout import values
from turnout.definition.wording import listing, show
from turnout.importers.ctlrm.formats import Profile, Template


def changes(template: Template) -> Iterator[str]:
    by_agents = {
        name: task for name, task in template.tasks.items() if template.roles[task.role].kind == "agent"
    }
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
    if any(task.specialist_tasks for task in template.tasks.values()):
        yield "A request past max_specialist_executions fails the run, where ctlrm refuses the report."
    if publishing := [name for name, task in template.tasks.items() if task.requires_pr]:
        yield (
            f"In {listing(publishing)}, the run's branch is already in its `repo`, and the checkout has "
            "none of your remotes. Give the remote's URL as `repo`, or name it in the job's instructions."
        )
    for name, profile in _used_profiles(template):
        if profile.input_mode == "manual":
            yield f"The profile {show(name)} runs unattended. In ctlrm, a person pastes in each assignment."


def notes(template: Template) -> Iterator[str]:
    yield (
        'A job is a run\'s input: {"repo": PATH or URL, "instructions": TEXT}, '
        "and optionally title, acceptance and base."
    )
    for name, profile in _used_profiles(template):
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


def _used_profiles(template: Template) -> list[tuple[str, Profile]]:
    used = {role.profile for role in template.roles.values()}
    return [(name, profile) for name, profile in template.profiles.items() if name in used]
