"""The manual says nothing that the product does not have, and its first steps work as written."""

import ast
import json
import re
import shlex
import subprocess
import sys
import textwrap
from functools import cache
from importlib import import_module
from pathlib import Path

import click
import pytest

from turnout.api.app import openapi_document
from turnout.cli.main import main
from turnout.definition.loader import load_data, read_data
from turnout.errors import Invalid

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
# What a few nodes, shown without the rest of their workflow, cannot help.
OUT_OF_CONTEXT = re.compile("which does not exist|can never (be reached|end)")
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    return [textwrap.dedent(found[3]) for found in FENCED.finditer(page.read_text()) if found[2] in languages]


def prose(page):
    return FENCED.sub("", page.read_text())


def quoted(page):
    return [" ".join(code.split()) for code in re.findall("`([^`]+)`", prose(page))]


@cache
def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_each_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        linked = (page.parent / target).resolve() if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@each_page
def test_each_workflow_and_node_is_valid(page):
    for data in filter(None, map(read_data, blocks(page, "yaml"))):
        whole = "nodes" in data
        if not whole and not all(isinstance(node, dict) and "kind" in node for node in data.values()):
            continue
        try:
            load_data(data if whole else {"name": "shown", "workspace": "parent", "nodes": data})
        except Invalid as refusal:
            assert [
                str(one) for one in refusal.problems if whole or not OUT_OF_CONTEXT.search(str(one))
            ] == []


def command_lines(page):
    lines = [
        line for block in blocks(page, "sh", "console") for line in block.replace("\\\n", " ").splitlines()
    ]
    for line in lines + quoted(page):
        if called := re.search(
            r"(?:^|\$ |\$\(|[|&] |run |api |=\S+ )turnout ([a-z][^#)]*?)(?: [|>&#]|\)|$)", line
        ):
            yield called[1]


@each_page
def test_each_command_and_option_exists(page):
    for line in command_lines(page):
        command, words = main, re.sub(r"'[^']*'?|\"[^\"]*\"?", "TEXT", line).split()
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            group, names = command, words.pop(0).replace("\\", "").split("|")
            found = [group.get_command(click.Context(group), name) for name in names]
            assert all(found), f"turnout {line}"
            command = found[0]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        used = {word.strip("[]").partition("=")[0] for word in words if word.lstrip("[").startswith("--")}
        assert used <= known | {"--help", "--version"}, f"turnout {line}"


@each_page
def test_each_route_exists(page):
    routes = {
        re.sub(r"{\w+}", "{}", path): set(methods) for path, methods in openapi_document()["paths"].items()
    }
    for code in quoted(page):
        if call := re.match(r"(GET|POST|PUT|PATCH|DELETE) (/v1/[^ ?]+)", re.sub("{.*?}", "{}", code)):
            assert call[1].lower() in routes.get(re.sub(r"\b[A-Z_]+\b", "{}", call[2]), ()), code


@each_page
def test_each_setting_is_one_that_something_reads(page):
    for name in set(re.findall(r"TURNOUT_(?!SECRET_)([A-Z_]+)", page.read_text())):
        assert re.search(rf'TURNOUT_{name}\b|"{name}"', source()), name


@cache
def source():
    files = [
        *ROOT.glob("app/turnout/**/*.py"),
        *ROOT.glob("tests/*/*.py"),
        *ROOT.glob("*.py"),
        *ROOT.glob("*.yml"),
    ]
    return "\n".join(file.read_text() for file in files)


@each_page
def test_python_examples_import_what_exists_and_json_examples_parse(page):
    for block in blocks(page, "python"):
        for node in ast.walk(ast.parse(block)):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("turnout"):
                for name in node.names:
                    assert hasattr(import_module(node.module), name.name) or import_module(
                        f"{node.module}.{name.name}"
                    )
    for block in blocks(page, "json"):
        assert json.loads(block)


def test_the_readme_s_first_workflow_runs_by_its_own_commands(cluster):
    cluster.serve(worker=True)
    (cluster.folder / "haiku.yaml").write_text(blocks(PAGES[0], "yaml")[0])
    [steps] = [block for block in blocks(PAGES[0], "sh") if "haiku.yaml" in block]
    steps = steps.replace("uv run turnout", f"{shlex.quote(sys.executable)} -m turnout")
    steps = steps.replace("http://127.0.0.1:4320", cluster.url)
    setup, calls = steps.split("\n\n")
    known, environment = {}, cluster.env | {"NO_PROXY": "127.0.0.1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["bash"], cwd=cluster.folder, env=environment, **pipes) as shell:
        print(setup, file=shell.stdin)
        for call in calls.splitlines():
            call = re.sub("WORK_ID|CLAIM_TOKEN|RUN_ID", lambda name, known=known: known[name[0]], call)
            print(call, "echo", sep="\n", file=shell.stdin, flush=True)
            answer = json.loads(shell.stdout.readline())
            for claim in answer.get("items", []):
                known |= {"WORK_ID": claim["id"], "CLAIM_TOKEN": claim["token"], "RUN_ID": claim["run_id"]}
    assert answer["id"] == known["RUN_ID"]
    assert cluster.client().result(known["RUN_ID"], timeout=60) == 4


def test_each_file_that_the_architecture_names_exists():
    page = (ROOT / "docs/architecture.md").read_text()
    named = re.findall(r"`(\w+/[\w/]+(?:\.py)?)`", page)
    assert len(named) > 40
    assert [
        path for path in named if not any((top / path).exists() for top in (ROOT, ROOT / "app/turnout"))
    ] == []
