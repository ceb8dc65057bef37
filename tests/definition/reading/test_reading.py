import json

import pytest

from turnout.definition.loader import read_data
from turnout.definition.reading.edits import with_fields
from turnout.errors import Invalid

DATA = {"z": "é😀", "a": [1, 2**70, None], "text": "one\ntwo\n"}
YAML = "z: é😀\na: [1, 1180591620717411303424, ~]\ntext: |\n  one\n  two\n"


@pytest.mark.parametrize("text", [YAML, f"%YAML 1.2\n---\n{YAML}---\n", json.dumps(DATA, indent="\t")])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_reads_the_same_however_it_was_saved(text, encoding, newline):
    assert json.dumps(read_data(text.replace("\n", newline).encode(encoding))) == json.dumps(DATA)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "[no, on, 2024-01-01, 12:30, 1_000, '1', =, <<]",
            ["no", "on", "2024-01-01", "12:30", "1_000", "1", "=", "<<"],
        ),
        ("[010, 0o10, 0x10, 1e3, -.5, True, null]", [10, 8, 16, 1000.0, -0.5, True, None]),
        ("{1: a, true: b, null: c, 1.10: d}", {"1": "a", "true": "b", "null": "c", "1.10": "d"}),
        ("a: &x {k: 1, n: 2}\nb: {<<: *x, n: 3}", {"a": {"k": 1, "n": 2}, "b": {"k": 1, "n": 3}}),
        ('a: "x\x85y\\0"\nb: |\n  x\u2028y', {"a": "x\x85y\0", "b": "x\u2028y"}),
        ("\ufeffa: 1", {"a": 1}),
        ("", None),
        ("a: 1\n\t\nb: 2\n \t# note\nc:\t3\t# note\n", {"a": 1, "b": 2, "c": 3}),
        ("a:\r\n  b: x\ty\r\n\t\r\n  c: 2\r\n", {"a": {"b": "x\ty", "c": 2}}),
        ("code: |-\n  \treturn\n  end\n", {"code": "\treturn\nend"}),
        ("- >\n \t\n one\n two\n", ["\t\none two\n"]),
        ("-\ta\n- \t[b]\n- c:\n   \td", ["a", ["b"], {"c": "d"}]),
        ('\t\na: "x\\\ty \\t"\nb: [\n  1\n]', {"a": "x\ty \t", "b": [1]}),
        ("[?x, ::y, :z, a?b]", ["?x", "::y", ":z", "a?b"]),
        ('{"a"\n  :1, long\n  key: 2, "c"::d}', {"a": 1, "long key": 2, "c": ":d"}),
        ("a: &build:prod 1\nb: *build:prod", {"a": 1, "b": 1}),
        ("a: &größe.1 x\nb: *größe.1", {"a": "x", "b": "x"}),
        ('a: "\\ud83d\\ude00"', {"a": "😀"}),
        ("%UNKNOWN x\n---\na: 1", {"a": 1}),
        ("[!!str 123, !!str true, ! 12, !!int '7', !!float 1]", ["123", "true", "12", 7, 1.0]),
        ("!!map {!!str 1: !!seq [!!bool 'true', !!null '']}", {"1": [True, None]}),
        ("a: !!binary aGk=\nb: !!timestamp 2024-01-01", {"a": "aGk=", "b": "2024-01-01"}),
        ("a: &x {k: 1}\nb: {!!merge <<: *x}", {"a": {"k": 1}, "b": {"k": 1}}),
    ],
)
def test_yaml_gives_plain_json_data(text, expected):
    assert json.dumps(read_data(text)) == json.dumps(expected)


def test_a_field_is_set_in_text_that_has_tabs():
    assert with_fields("name: a\n\t\nnodes: {}\n", name="b") == "name: b\n\t\nnodes: {}\n"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("file", "content", "line", "message"),
    [
        ("f.yaml", "a: 1\nb: 2\na: 3", 3, "written twice; the first is on line 1"),
        ("f.json", '{"a": 1,\n"a": 2}', 2, "written twice"),
        ("f.yaml", "a: 1\nb: .nan", 2, "not a number that JSON can hold"),
        ("f.json", "[\nNaN]", 2, "not a number that JSON can hold"),
        ("f.json", "[\n1e999]", 2, "not a number that JSON can hold"),
        ("f.json", "[\n" + "9" * 5_000 + "]", 2, "not a number that JSON can hold"),
        ("f.json", '[\n"\\ud800"]', 2, "surrogate"),
        ("f.json", '{"a":\n1,}', 2, "no comma after the last"),
        ("f.json", "{\n// note\n}", 2, "no comments"),
        (None, '{"a": 1\n"b": 2}', 2, "not valid JSON"),
        ("f.yaml", "a: !!python/name:os.system", 1, "tags"),
        ("f.yaml", "a: 1\nb: !!int x", 2, "does not fit its tag"),
        ("f.yaml", "a: x\n\t- y", 2, "not tabs"),
        ("f.yaml", "a: !!str [1]", 1, "does not fit its tag"),
        ("f.yaml", "a:\n  b:\n  \tc: 1", 3, "not tabs"),
        ("f.yaml", "a:\n  - 1\n \t- 2", 3, "not tabs"),
        ("f.yaml", "a: |\n  x\n\ty\n", 3, "not tabs"),
        ("f.yaml", "a: 1\n\t\nb: Note: this", 3, "in quotes"),
        ("f.yaml", 'a: 1\nb: "\\UFFFFFFFF"', 2, "backslashes"),
        ("f.yaml", 'a: 1\nb: "\\ud800"', 2, "names no character"),
        ("f.yaml", "command: ! grep x", 1, "put it in quotes"),
        ("f.yaml", "a: 1\nb: {{ input.x }}", 2, "must be in quotes"),
        ("f.yaml", "a: 1\nb: {{ input.x }} and more", 2, "must be in quotes"),
        ("f.yaml", "a: 1\nb: {{ input.x[0] | default('a', true) }}", 2, "must be in quotes"),
        ("f.yaml", "a: 1\nb: {% if x %}", 2, "must be in quotes"),
        ("f.yaml", "a: {b: Hello {{ x }}}", 1, "quote text inside them"),
        ("f.yaml", "```yaml\na: 1\n```", 1, "Markdown code fence"),
        ("f.yaml", "a:\xa01 # note\nb: 2", 1, "no-break space"),
        ("f.yaml", "a:\n\tb: 1", 2, "not tabs"),
        ("f.yaml", "a: 1\nb: Note: this", 2, "in quotes"),
        ("f.yaml", "a: 1\nb: 'open\nc: 2\n", 2, "quotes"),
        ("f.yaml", "a: *.py", 1, "in quotes"),
        ("f.yaml", "a: 1\n---\nb: 2", 3, "second document"),
        ("f.yaml", "é: 1\nb: \x1b", 2, "U+001B"),
        ("f.yaml", "a: 1\nb: é".encode("cp1252"), 2, "Save the file as UTF-8"),
        ("f.yaml", "a: &a [*a]", 1, "no finished &anchor"),
        ("f.yaml", BOMB, 21, "limit of 8 MiB"),
        ("f.yaml", "a: " + "[" * 100_000, 1, "limit of 128 levels"),
        ("f.json", "[" * 100_000, 1, "limit of 128 levels"),
        ("f.json", "[" * 129 + "]" * 129, 1, "limit of 128 levels"),
        ("f.yaml", " " * (8 * 2**20 + 1), None, "limit of 8 MiB"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_text_is_refused_with_its_line_and_cause(file, content, line, message):
    with pytest.raises(Invalid) as refusal:
        read_data(content, file)
    (problem,) = refusal.value.problems
    assert (problem.file, problem.line) == (file, line)
    assert message in problem.message
