"""Parsing YAML 1.2 with PyYAML, whose two parsers were written for YAML 1.1.

libyaml is fast, but refuses some valid text, such as a blank line with a tab in it. PyYAML's parser in Python
can be corrected, so it reads what libyaml cannot. Both give the same events and errors.
"""

# mypy: allow-untyped-calls

import re
from collections.abc import Callable
from typing import Any, TypeVar

import yaml

T = TypeVar("T")

_SLOW_PARSER_CHARS = 512 * 1024
_BLANKS = "\0 \t\r\n"
_FLOW_INDICATORS = ",[]{}"
_ANCHOR = re.compile(r"[^\0 \t\r\n,\[\]{}]+")
# libyaml takes `[?x]` for `[{x: null}]`, and ends the anchor `&a:b` at its colon.
_MISREAD = re.compile(r"[\[{,]\s*\?\S|(?<![^\s\[{,])[&*][\w-]+[:?%@`]\S")


def with_parser(text: str, read: Callable[[Any], T]) -> T:
    """Call `read` with a loader class that can parse this text. It may be called twice."""
    if len(text) > _SLOW_PARSER_CHARS:
        return read(yaml.CBaseLoader)
    if _MISREAD.search(text):
        return read(_Loader)
    try:
        return read(yaml.CBaseLoader)
    except yaml.MarkedYAMLError:
        return read(_Loader)


class _Loader(yaml.BaseLoader):
    """PyYAML's parser, with YAML 1.2's rules for tabs, anchors, and `?` and `:` in brackets."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tabs_are_text = False
        self._after_quote_or_bracket = False
        super().__init__(text)

    def peek(self, index: int = 0) -> str:
        """Give the scanner a stand-in for a tab or a `?`. It copies text by other means, so values stay."""
        at = self.index + index
        character = self._text[at : at + 1] or "\0"
        if character == "\t" and not self._tabs_are_text:
            return " "
        if character == "?" and self._text[at + 1 : at + 2] not in _BLANKS:
            return "."
        return character

    def fetch_more_tokens(self) -> None:
        self.scan_to_next_token()
        first = self.peek()
        if not self.flow_level and first != "\0":
            self._refuse_tabs(self.index - self.column, min(self.column, self.indent + 1))
        super().fetch_more_tokens()
        self._after_quote_or_bracket = first in "\"']}"

    def fetch_block_entry(self) -> None:
        self._refuse_tabs(self.index - self.column, self.column)
        super().fetch_block_entry()

    def fetch_key(self) -> None:
        self._refuse_tabs(self.index - self.column, self.column)
        super().fetch_key()

    def fetch_value(self) -> None:
        key = self.possible_simple_keys.get(self.flow_level, self)
        self._refuse_tabs(key.index - key.column, key.column)
        super().fetch_value()

    def _refuse_tabs(self, line_start: int, indentation: int) -> None:
        if not self.flow_level and self._text.find("\t", line_start, line_start + indentation) >= 0:
            mark = self.get_mark()
            raise yaml.scanner.ScannerError(None, None, "found a tab in the indentation", mark)

    def check_value(self) -> bool:
        ends = _BLANKS + _FLOW_INDICATORS if self.flow_level else _BLANKS
        return self.peek(1) in ends or bool(self.flow_level and self._after_quote_or_bracket)

    def check_plain(self) -> bool:
        return self.peek() == ":" or bool(super().check_plain())

    def scan_anchor(self, TokenClass: Any) -> Any:
        if (name := _ANCHOR.match(self._text, self.index + 1)) is None:
            return super().scan_anchor(TokenClass)
        start = self.get_mark()
        self.forward(1 + len(name[0]))
        return TokenClass(name[0], start, self.get_mark())

    def scan_flow_scalar(self, style: str) -> Any:
        """Scan a quoted scalar. As in JSON, two escapes may be the halves of one character."""
        start, self._tabs_are_text = self.get_mark(), True
        try:
            token = super().scan_flow_scalar(style)
            token.value = token.value.encode("utf-16", "surrogatepass").decode("utf-16")
        except (ValueError, OverflowError):
            raise yaml.scanner.ScannerError(None, None, "an escape names no character", start) from None
        self._tabs_are_text = False
        return token

    def scan_plain_spaces(self, indent: int, start_mark: Any) -> Any:
        spaces = super().scan_plain_spaces(indent, start_mark)
        if self.peek() not in "#\0":
            self._refuse_tabs(self.index - self.column, min(self.column, indent))
        return spaces

    def scan_block_scalar_ignored_line(self, start_mark: Any) -> None:
        super().scan_block_scalar_ignored_line(start_mark)
        self._tabs_are_text = True

    def scan_block_scalar(self, style: str) -> Any:
        token = super().scan_block_scalar(style)
        self._tabs_are_text = False
        return token

    def parse_flow_mapping_empty_value(self) -> Any:
        """Look for the value anyway: in braces a key may span lines, and its colon come on a later one."""
        return self.parse_flow_mapping_value()
