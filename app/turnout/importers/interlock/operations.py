"""The fields that are particular to each kind of node that does something."""

from collections.abc import Sequence

from turnout.importers.interlock import formats as il
from turnout.importers.interlock.paths import lookup
from turnout.importers.templates import Code, duration, failure, template
from turnout.values import Json

# The body is not indented, since that would change its multi-line strings.
_JAVASCRIPT = """\
async function main(input, require) {{
{body}
}}

globalThis.console = new console.Console(process.stderr);
main(JSON.parse(require("node:fs").readFileSync(0, "utf8")), require).then((result) => {{
  if (result === undefined) throw new Error("The script must return a JSON value.");
  process.stdout.write(JSON.stringify(result));
}}).catch((error) => {{ console.error(error); process.exitCode = 1; }});
"""
_RECORDS = Code(
    "output | each({'runId': item.run_id, 'status': item.status, 'output': item.output, "
    "'error': item.error.message | default(null)})"
)


def agent(node: il.Agent, saved: Sequence[il.SavedPrompt], folder: Json) -> dict[str, Json]:
    sections = [f"## Saved prompt: {prompt.name}\n\n{prompt.content}" for prompt in saved]
    prompt = "\n\n".join([*sections, "## Task instructions", node.prompt]) if saved else node.prompt
    fields = {"kind": "agent", "prompt": template(prompt)}
    if folder is not None:
        fields["prompt"] += f"\n\nWork in the folder {template(folder)}"
    context = {
        "fresh": node.context.mode == "fresh",
        "instructions": node.context.instructions,
        "tools": node.context.tools,
        "skills": node.context.skills,
    }
    if any(context.values()):
        fields["context"] = {key: value for key, value in context.items() if value}
    if node.lease_seconds != 300:
        fields["lease"] = duration(node.lease_seconds * 1000)
    fields["retry"] = {"attempts": node.max_attempts} | ({"delay": 0} if node.max_attempts > 1 else {})
    return fields


def script(program: il.Program, folder: Json) -> dict[str, Json]:
    command: Json = program.command
    if program.language == "javascript":
        # JavaScript reads CRLF as a newline everywhere, and only with newlines can YAML hold a block.
        command = ["node", "-e", _JAVASCRIPT.format(body=command.replace("\r\n", "\n").rstrip("\n"))]
    place = {} if folder is None else {"cwd": template(folder)}
    return {"kind": "script", "command": command, **place, "timeout": duration(program.timeout_ms)}


def fan_out(node: il.FanOut, each: Json) -> dict[str, Json]:
    items = lookup("input", node.items_path)
    too_many = failure(f"The list has more than {node.max_items} items.")
    fields = {
        "kind": "map",
        "items": template(Code(f"{items} if {items} | length <= {node.max_items} else {too_many}")),
    }
    if node.concurrency != 10:
        fields["concurrency"] = node.concurrency
    fields["each"] = each
    if node.failure_policy == "collect":
        fields |= {"join": "collect", "output": template(_RECORDS)}
    return fields
