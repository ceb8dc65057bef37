"""Any file or expression gives a result or a refusal, and never another exception or a hang."""

import json
import random
import re

import pytest

from tests.importers.test_ctlrm import TEMPLATE
from tests.input import samples
from tests.input.damage import VALUES, Damage, Trials, mangled
from tests.support.service import publish, start
from turnout import values
from turnout.agents.profiles import read_profiles
from turnout.artifacts.verifier import verify
from turnout.cli.commands.runs.run import examples
from turnout.definition.expressions import ExpressionError, Template
from turnout.definition.expressions.collections import FUNCTIONS
from turnout.definition.expressions.filters import FILTERS
from turnout.definition.expressions.predicates import TESTS
from turnout.definition.forecast import as_mermaid, forecast
from turnout.definition.loader import load, read_data
from turnout.definition.offline_plans import link
from turnout.errors import Invalid
from turnout.files import WorkflowFiles
from turnout.importers import ctlrm, interlock
from turnout.testing.cases import bound
from turnout.testing.formats import read_cases
from turnout.worker.tools.configuration import read_servers

pytestmark = [
    pytest.mark.timeout(0),  # Each input has a limit of its own.
    pytest.mark.filterwarnings("ignore:invalid escape sequence"),
]


@pytest.fixture
def rng(rounds):
    return random.Random(rounds)


@pytest.fixture(scope="module")
def plans():
    return link(file.loaded for file in WorkflowFiles(examples().values(), any_version=True).files)


def damaged_files(rng, contents, count):
    """Each with the key that its sound form has in `contents`."""
    data = {key: read_data(content) for key, content in contents.items()}
    damage = Damage(rng, data.values())
    for key in rng.choices(list(contents), k=count):
        yield key, damage.file(data[key], contents[key])


def test_a_damaged_workflow_is_planned_or_refused(rng, rounds, plans):
    trials, sound = Trials(), {name: path.read_bytes() for name, path in examples().items()}
    for _, content in damaged_files(rng, sound, 150 * rounds):
        with trials.of(content):
            loaded = load(content, "flow.yaml")
            found = forecast(link([loaded], plans)[loaded.definition.name])
            assert as_mermaid(found) and values.dumps(found)
    trials.conclude()


def test_a_damaged_file_of_cases_is_run_or_refused(rng, rounds, plans):
    paths = {name: path.with_suffix(".test.yaml") for name, path in examples().items()}
    trials, sound = Trials(), {name: path.read_bytes() for name, path in paths.items() if path.exists()}
    for name, content in damaged_files(rng, sound, 50 * rounds):
        with trials.of((name, content)):
            for case in bound(paths[name], read_cases(paths[name], content), plans[name]):
                case.check()
    trials.conclude()


@pytest.mark.parametrize(
    ("importer", "sound"), [(interlock, samples.INTERLOCK), (ctlrm, [TEMPLATE])], ids=["interlock", "ctlrm"]
)
def test_a_damaged_foreign_file_is_refused_or_becomes_workflows_that_load(rng, rounds, importer, sound):
    trials, damage = Trials(), Damage(rng, sound)
    assert all(importer.convert(sample).workflows for sample in sound)
    for sample in rng.choices(sound, k=60 * rounds):
        data = damage.data(sample)
        with trials.of(data):
            interlock.is_interlock(data), ctlrm.is_ctlrm(data)
            converted = importer.convert(data).workflows
            try:
                link(load(text) for _, text in converted)
            except Invalid as refusal:
                raise AssertionError(f"The YAML does not load: {refusal}") from None
    trials.conclude()


@pytest.mark.parametrize(
    ("read", "sound"),
    [
        (lambda path: [each.executable for each in read_profiles(path).profiles.values()], samples.PROFILES),
        (read_servers, samples.TOOL_SERVERS),
    ],
    ids=["profiles", "tool servers"],
)
def test_a_damaged_file_of_settings_is_read_or_refused(rng, rounds, tmp_path, read, sound):
    trials, path = Trials(), tmp_path / "settings.yaml"
    for _, content in damaged_files(rng, {path: sound.encode()}, 200 * rounds):
        path.write_bytes(content)
        with trials.of(content):
            read(path)
    trials.conclude()


async def test_a_damaged_archive_is_judged_or_refused(rng, rounds, service, api, tmp_path):
    await publish(service, {"a": {"kind": "transform"}})
    sound = b"".join([piece async for piece in api.archive_run((await start(service)).id)])
    trials, path = Trials(), tmp_path / "run.zip"
    for _ in range(200 * rounds):
        content = bytearray(sound)
        for _ in range(rng.randint(1, 8)):
            content[rng.randrange(len(content))] = rng.choice([0, 255, rng.randrange(256)])
        path.write_bytes(content if rng.random() < 0.8 else mangled(rng, sound))
        with trials.of(path.read_bytes()):
            verify(path)
    trials.conclude()


SCOPE = {
    "input": {"all": VALUES, "rows": [{"a": 2, "b": "x"}, {"a": 1}], "numbers": [3, 1.5, -2], "t": "a b"}
}
NAMES = ["input", "input.rows", "input.numbers", "input.t", "input.absent", "item", "'a'", "2"]
FORMS = [
    *(f"(@ {sign} @)" for sign in "+ - * / // % ** ~ == < in and or".split()),  # noqa: SIM905
    *("(-@)", "(not @)", "(@ if @ else @)", "(@ if @)", "[@, @]", "(@, @)", "{@: @ }", "@[@]"),
    *("@[@:@:@]", "@.a"),
]  # fmt: skip
FRAMES = [
    *["{{ @ }}"] * 6,
    "a {{ @ }} b",
    "{% for item in @ if @ %}{{ loop.index }}{{ @ }}{% else %}-{% endfor %}",
    "{% for a, item in @ %}{{ @ }}{% endfor %}",
    "{% set item = @ %}{% if @ %}{{ @ }}{% endif %}",
]


def new_form(rng):
    """Each @ stands for an operand."""
    given = rng.choice(["", "", "", "@", "@", "@", "@, @", "@, @, @", "attribute=@", "@, default=@"])
    filter = f"(@ | {rng.choice(FILTERS.names)}({given}))"
    calls = [f"(@ is {rng.choice(TESTS.names)}({given}))", f"{rng.choice(FUNCTIONS.names)}({given})"]
    return rng.choice([filter, filter, filter, *calls, rng.choice(FORMS), rng.choice(FORMS)])


def test_a_random_expression_gives_json_or_is_refused(rng, rounds):
    """What has worked is used again, as a form and as an operand, so that later tries reach further."""
    trials, before = Trials(ExpressionError), json.dumps(SCOPE)
    junk, forms, operands = [f"input.all[{at}]" for at in range(len(VALUES))], [], [*NAMES]

    def operand(_):
        return rng.choice(rng.choice([junk, NAMES, operands]))

    for _ in range(1500 * rounds):
        form = rng.choice(forms) if forms and rng.random() < 0.4 else new_form(rng)
        inner = re.sub("@", operand, form)
        source = re.sub("@", operand, rng.choice(FRAMES).replace("@", inner, 1))
        if rng.random() < 0.1:
            source = mangled(rng, source.encode()).decode(errors="replace")
        with trials.of(source):
            template = Template(source)
            values.built(rng.choice([template.value, template.value, template.url])(SCOPE), "The result")
            forms += [form] * (form not in forms)
            operands += [inner] * (len(inner) < 120)
    trials.conclude()
    assert json.dumps(SCOPE) == before
