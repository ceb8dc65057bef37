from hypothesis import example, given, settings
from hypothesis import strategies as st

from turnout import values
from turnout.definition.expressions import Template
from turnout.definition.loader import read_data
from turnout.importers.names import Names, node_id, slug
from turnout.importers.templates import template
from turnout.importers.yaml_writer import to_yaml

PIECES = [
    *["{{", "}}", "{%", "%}", "{", "{#", "{% endraw %}", "'", '"', "\\", "#", ": ", "- ", "<<", "---"],
    *[" ", "\n", "\n", "\t", "\r", "\0", "\x85", "\u2028", "\ufeff", "é", "😀", "many words " * 6],
    *["1e3", "08", "0o7", ".5", "no", "null", "2024-01-01"],
]
text = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | text
data = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(text, inner), max_leaves=5)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(text, data)
@example("\tindented\nwith a tab", dict.fromkeys(PIECES, PIECES))
def test_any_data_comes_back_from_its_yaml_and_is_never_evaluated(prose, value):
    written = to_yaml({"field": template([prose, value])})
    assert values.dumps(Template(read_data(written)["field"]).value({})) == values.dumps([prose, value])


def test_code_with_tabs_and_trailing_spaces_is_still_a_block():
    assert to_yaml({"command": "if a; then \n\tb\nfi"}) == "command: |-\n  if a; then \n  \tb\n  fi\n"


def test_titles_become_names_that_stay_apart():
    assert slug("  Café: Straße #2! ") == "cafe-strasse-2"
    lossy = ["调研 v2", "审查 v2", "Обзор", "???", "a" * 119 + "b", "a" * 119 + "c"]
    assert len(set(map(slug, lossy))) == len(lossy)
    assert max(len(slug(title)) for title in lossy) <= 80
    names = Names("-")
    assert [names.take(name) for name in ("a", "a", "a-2")] == ["a", "a-2", "a-2-2"]


def test_node_ids_change_only_where_they_must():
    given = ["Run-Tests", "7", "résumé", "a.b c", "-x", "²"]
    assert list(map(node_id, given)) == ["Run-Tests", "7", "résumé", "a_b_c", "x", "node"]
