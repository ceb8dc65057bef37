"""Write JSON data as YAML that is pleasant to edit, and that reads back as the same data."""

import math
import re
from typing import Any

import yaml

from turnout import values
from turnout.values import Json

_WIDTH = 90
_LONGEST_INLINE = 60
_NUMBER = re.compile(r"(?:[-+]?(?:\.[0-9]+|[0-9]+\.?[0-9]*)(?:[eE][-+]?[0-9]+)?|0o[0-7]+)$")
_OLD_BREAK = re.compile("[\x85\u2028\u2029]")


def to_yaml(data: Json) -> str:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, width=math.inf)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Json) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def write_folded(self, text: str) -> None:
        """Wrap folded scalars, which hold prose. Nothing else is wrapped."""
        unbounded, self.best_width = self.best_width, _WIDTH
        super().write_folded(text)
        self.best_width = unbounded

    def analyze_scalar(self, scalar: str) -> Any:
        """Allow block style for text with tabs or trailing spaces, which code often has."""
        analysis = super().analyze_scalar(scalar)
        if "\n" in scalar and not scalar.lstrip("\n").startswith("\t"):
            analysis.allow_block = super().analyze_scalar(re.sub("[ \t]", "x", scalar)).allow_block
        return analysis


def _text(dumper: _Dumper, text: str) -> yaml.Node:
    style = None
    if _OLD_BREAK.search(text):
        style = '"'
    elif "\n" in text:
        style = "|"
    elif text.startswith("{{") and not {'"', "\\"} & set(text):
        style = '"'
    elif len(text) > _WIDTH and " " in text:
        style = ">"
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


def _fits_inline(data: Json) -> bool:
    members = data.values() if isinstance(data, dict) else data
    if any(isinstance(member, dict | list) for member in members):
        return False
    if all(isinstance(member, int) for member in members) and isinstance(data, list):
        return True
    written = values.dumps(data)
    return len(written) <= _LONGEST_INLINE and "\\n" not in written and "{{" not in written


def _object(dumper: _Dumper, data: dict[str, Json]) -> yaml.Node:
    inline = _fits_inline(data) and not {"kind", "name"} & data.keys()
    return dumper.represent_mapping("tag:yaml.org,2002:map", data.items(), flow_style=inline)


def _list(dumper: _Dumper, data: list[Json]) -> yaml.Node:
    return dumper.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=_fits_inline(data))


_Dumper.add_representer(str, _text)
_Dumper.add_representer(dict, _object)
_Dumper.add_representer(list, _list)
# PyYAML quotes what YAML 1.1 would take for a number. YAML 1.2 has more, such as 1e3 and 08.
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER, list("-+.0123456789"))
