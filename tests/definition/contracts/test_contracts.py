import copy
import random

import jsonschema
import pytest

from tests.support.schemas import check_schema
from turnout.definition.contracts import Contract, with_outcomes
from turnout.definition.contracts.contract import _AGREED

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
SLOW_PATTERN, SLOW_TEXT = "^(a+)+$", "a" * 5_000 + "!"


def paths(schema, data):
    assert check_schema(schema) == []
    return [problem.path for problem in Contract(schema).problems(data)]


def nested(depth, leaf):
    return leaf if depth == 0 else {"a": nested(depth - 1, leaf)}


def test_each_problem_has_its_path_and_shows_the_value_as_json():
    row = {"properties": {"b": {"type": "string"}, "c d": False}, "additionalProperties": False}
    problems = Contract({"properties": {"a": {"items": row}}}).problems({"a": [{"b": None}, {"B": 1}]})
    assert list(map(str, problems)) == [
        "$.a[0].b: null is not of type 'string'",
        "$.a[1].B: Additional properties are not allowed ('B' was unexpected). Did you mean \"b\"?",
    ]


def test_problems_are_few_and_short_however_bad_the_value():
    problems = Contract({"items": {"not": {}}}).problems(["\0" * 10_000] * 1_000)
    assert len(problems) == 20
    assert all(len(problem.message) < 300 and "\0" not in problem.message for problem in problems)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"maximum": 2**64}, 2**64, 2**64 + 1),
        ({"const": 1}, 1.0, True),
        ({"type": "string", "format": "email"}, "no address", 1),
        ({"pattern": "^\\u00e9\\p{L}$"}, "éß", "éß\n"),
        ({"pattern": SLOW_PATTERN}, "aa", SLOW_TEXT),
        ({"patternProperties": {SLOW_PATTERN: {}}, "additionalProperties": False}, {"a": 1}, {SLOW_TEXT: 1}),
        ({"$schema": DRAFT_7, "pattern": SLOW_PATTERN, "items": {"$ref": "#"}}, ["a"], [SLOW_TEXT]),
        ({"$schema": DRAFT_7, "items": [{"type": "string"}]}, ["a", 1], [1]),
        ({"$schema": "http://json-schema.org/draft-04/schema", "minimum": 1, "exclusiveMinimum": True}, 2, 1),
        (
            {"$id": "https://example.com/a", "$ref": "b", "$defs": {"b": {"$id": "b", "type": "null"}}},
            None,
            1,
        ),
        ({"$id": "order", "$ref": "#n", "$defs": {"b": {"$anchor": "n", "type": "null"}}}, None, 1),
        ({"$ref": "#/parts/a", "parts": {"a": {"pattern": SLOW_PATTERN}}}, "a", SLOW_TEXT),
        (
            {"properties": {"$ref": {"const": {"$ref": "http://x"}}}},
            {"$ref": {"$ref": "http://x"}},
            {"$ref": 1},
        ),
        ({"type": "object", "properties": {"a": {"$ref": "#"}}}, nested(127, {}), nested(127, 1)),
        ({"uniqueItems": True}, [[1], [True]], [{"n": n % 20_000} for n in range(20_001)]),
        ({"multipleOf": 0.01}, 19.99, 19.991),
        ({"multipleOf": 0.1}, 0.3, 1e-300),
        ({"multipleOf": 1.5}, 3 * 10**400, 10**400),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_contract_accepts_and_refuses(schema, good, bad):
    assert paths(schema, good) == []
    assert len(paths(schema, bad)) == 1


def test_a_check_that_would_take_exponential_time_is_refused():
    twice = {"allOf": [{"properties": {"a": {"$ref": "#"}}}] * 2}
    (problem,) = Contract(twice).problems(nested(60, 1))
    assert "limit" in problem.message


@pytest.mark.parametrize("wrap", [dict, lambda part: {"not": part}, lambda part: {**part, "multipleOf": 1}])
def test_a_pattern_that_would_take_minutes_on_a_long_text_is_refused_untried(wrap):
    (problem,) = Contract(wrap({"pattern": "a[ab]{999}c"})).problems("ab" * 2**20)
    assert "limit" in problem.message


@pytest.mark.parametrize(
    ("pattern", "texts"),
    [
        ("^.{1,1000}$", ["a" * 1000] * 8000),
        (r"^[\p{L}\s]+\.?$", ["a" * 8_000_000]),
        ("^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$", ["a" * 8_000_000]),
    ],
    ids=["bounded", "letters", "base64"],
)
def test_usual_patterns_cover_the_largest_value(pattern, texts):
    assert Contract({"items": {"pattern": pattern}}).problems(texts) == []


def test_a_check_that_runs_out_of_stack_is_a_problem_and_not_a_crash():
    schema = {"properties": {"a": {"$ref": "#"}}}
    for _ in range(12):
        schema = {"allOf": [schema]}
        problems = Contract(schema).problems(nested(127, 1))
    assert "too deeply" in problems[0].message


ATOMS = [
    None,
    True,
    False,
    0,
    1,
    1.0,
    -0.0,
    0.1,
    0.3,
    2,
    2**53 + 1,
    2.0**53,
    2**64,
    1e30,
    10**30,
    "",
    "a",
    "😀",
    "\0",
]


def random_value(rng, depth=2):
    members = [random_value(rng, depth - 1) for _ in range(rng.randrange(4) if depth else 0)]
    return rng.choice(
        [rng.choice(ATOMS), rng.choice(ATOMS), members, dict(zip("abc", members, strict=False))]
    )


def random_schema(rng, depth=3):
    def inner():
        return random_schema(rng, depth - 1) if depth else rng.random() < 0.5

    makers = {
        "type": lambda: rng.choice(["integer", "number", "string", "array", "object", "boolean", "null"]),
        "const": lambda: random_value(rng, 1),
        "enum": lambda: [random_value(rng, 1), rng.choice(ATOMS)],
        "minimum maximum exclusiveMinimum exclusiveMaximum": lambda: rng.choice(ATOMS[3:15]),
        "minLength maxLength minItems maxItems minProperties maxProperties": lambda: rng.randrange(3),
        "multipleOf": lambda: rng.choice([0.5, 2]),
        "uniqueItems": lambda: True,
        "format": lambda: "date",
        "pattern": lambda: rng.choice(["^.$", "a"]),
        "required": lambda: ["b"],
        "dependentRequired dependencies": lambda: {"a": ["c"]},
        "properties dependentSchemas": lambda: {"a": inner()},
        "not if then else items contains additionalProperties propertyNames": inner,
        "allOf anyOf oneOf prefixItems": lambda: [inner(), inner()],
    }
    choices = [(keyword, make) for keywords, make in makers.items() for keyword in keywords.split()]
    return {keyword: make() for keyword, make in rng.sample(choices, rng.randint(1, 3))}


@pytest.mark.parametrize("draft", [jsonschema.Draft202012Validator, jsonschema.Draft7Validator])
def test_a_contract_agrees_with_jsonschema_on_random_schemas_and_values(draft):
    rng = random.Random(7)
    for _ in range(500):
        schema = {"$schema": draft.META_SCHEMA["$id"], **random_schema(rng)}
        contract, reference = Contract(schema), draft(schema)
        for data in (random_value(rng) for _ in range(12)):
            assert (contract.problems(data) == []) == reference.is_valid(data), (schema, data)


DRAFTS = [getattr(jsonschema, f"Draft{name}Validator") for name in ("202012", "201909", "7", "6", "4")]


@pytest.mark.parametrize("draft", DRAFTS[:-1])  # Draft 4 never takes the fast path.
def test_the_fast_validator_never_accepts_a_value_that_jsonschema_refuses(draft, monkeypatch):
    monkeypatch.setattr(Contract, "_refusals", lambda contract, data: ["left to jsonschema"])
    rng, accepted_under = random.Random(11), set()
    for _ in range(600):
        schema = {"$schema": draft.META_SCHEMA["$id"], **random_schema(rng, rng.randrange(3))}
        if rng.random() < 0.3:
            schema |= {"$ref": "#/definitions/part", "definitions": {"part": random_schema(rng, 1)}}
        contract, reference = Contract(schema), draft(schema)
        for data in (random_value(rng) for _ in range(12)):
            if not contract.problems(data):
                accepted_under |= schema.keys()
                assert reference.is_valid(data), (schema, data)
    assert accepted_under >= _AGREED & draft.VALIDATORS.keys()


@pytest.mark.parametrize("draft", DRAFTS)
def test_the_fast_validator_never_passes_a_schema_that_jsonschema_refuses(draft):
    rng, reference, refused = random.Random(11), draft(draft.META_SCHEMA), 0
    keywords = sorted({*draft.VALIDATORS, "$defs", "definitions", "then", "title"})
    for _ in range(300):
        damaged = {**random_schema(rng, 0), rng.choice(keywords): random_value(rng)}
        placed = rng.choice([damaged, {"properties": {"a": damaged}}])
        schema = {"$schema": draft.META_SCHEMA["$schema"], **placed}
        if not reference.is_valid(schema):
            refused += 1
            assert check_schema(schema), schema
    assert refused > 100


DOUBLING = {f"d{n}": {"allOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)} | {"d40": {}}


@pytest.mark.parametrize(
    ("schema", "path", "message"),
    [
        ({"type": "strng"}, "$.type", 'Did you mean "string"?'),
        ({"properties": {"a": {"required": True}}}, "$.properties.a.required", "a list of keys"),
        ({"$schema": "https://example.com/mine"}, '$["$schema"]', "not a known draft"),
        ({"items": {"$schema": DRAFT_7}}, '$.items["$schema"]', "another draft"),
        ({"$ref": "#/$defs/rwo", "$defs": {"row": {}}}, '$["$ref"]', 'Did you mean "#/$defs/row"?'),
        ({"$ref": "#/required", "required": []}, '$["$ref"]', "leads to no schema"),
        ({"$ref": "#/x", "x": {"type": 1}}, '$["$ref"].type', "not valid"),
        ({"items": {"$ref": "https://example.invalid/a"}}, '$.items["$ref"]', "nothing is fetched"),
        ({"$ref": "file:///nothing.json"}, '$["$ref"]', "nothing is fetched"),
        ({"anyOf": [{"$ref": "#"}]}, "$.anyOf[0]", "without end"),
        ({"$defs": DOUBLING}, "$", "limit"),
        ({"pattern": "(?=a)"}, "$.pattern", "linear time"),
        ({"patternProperties": {"(": {}}}, '$.patternProperties["("]', "cannot be used"),
        (
            {"patternProperties": {"a": {}}, "unevaluatedProperties": False},
            "$.unevaluatedProperties",
            "combined",
        ),
    ],
)
def test_an_unfit_schema_is_refused_at_publish(schema, path, message):
    (problem,) = check_schema(schema)
    assert problem.path == path
    assert message in problem.message


CLOSED = {"type": "object", "properties": {"n": {"type": "integer"}}, "additionalProperties": False}


def test_the_outcome_contract_is_flat():
    assert with_outcomes(None, ["a"]) == {
        "type": "object",
        "properties": {"outcome": {"enum": ["a"]}},
        "required": ["outcome"],
    }
    assert with_outcomes(CLOSED, ["a"]) == CLOSED | {
        "properties": {"outcome": {"enum": ["a"]}, "n": {"type": "integer"}},
        "required": ["outcome"],
    }


@pytest.mark.parametrize(
    "schema",
    [
        CLOSED,
        {"allOf": [CLOSED]},
        {"oneOf": [{"$ref": "#/$defs/a"}, {"type": "string"}], "$defs": {"a": CLOSED}},
        {"$ref": "#/$defs/a", "$defs": {"a": CLOSED}},
        {"$ref": "#/$defs/a", "required": ["n"], "$defs": {"a": CLOSED}},
        {"$schema": DRAFT_7, "$ref": "#/definitions/a", "definitions": {"a": CLOSED}},
        {"allOf": [{"properties": CLOSED["properties"]}], "unevaluatedProperties": False},
        CLOSED | {"properties": {"n": {"type": "integer"}, "outcome": {"enum": ["yes", "no", "maybe"]}}},
    ],
)
def test_a_closed_schema_gains_the_outcome_and_keeps_its_rules(schema):
    before = copy.deepcopy(schema)
    contract = with_outcomes(schema, ["yes", "no"])
    assert schema == before
    assert paths(contract, {"outcome": "yes", "n": 1}) == []
    for bad in (
        {"n": 1},
        {"outcome": "maybe", "n": 1},
        {"outcome": "no", "n": ""},
        {"outcome": "no", "n": 1, "x": 1},
        "",
    ):
        assert paths(contract, bad)


@pytest.mark.parametrize("top", [{}, {"$id": "https://example.com/tree"}, {"$schema": DRAFT_7}])
def test_nested_values_of_a_recursive_schema_need_no_outcome(top):
    contract = with_outcomes(top | CLOSED | {"properties": {"a": {"$ref": "#"}}}, ["yes"])
    assert paths(contract, {"outcome": "yes", "a": {"a": {}}}) == []
    assert paths(contract, {"outcome": "yes", "a": {"outcome": "yes"}}) == ["$.a.outcome"]
