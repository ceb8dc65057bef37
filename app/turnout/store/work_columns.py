"""The column lists of the `work` table, as SQL fragments that are derived from the `Work` record.

A new column takes a migration and a field in `Work`. A string whose name ends in `_id` is stored as a uuid. A
float is stored as a timestamp, and travels as seconds since the epoch, unless its name ends in `_seconds`.
"""

from typing import NamedTuple, get_args

from turnout.engine.core.state import Work


class _Column(NamedTuple):
    name: str
    json_type: str
    selected: str = "w.{}"
    stored: str = "{}"


def _column(name: str, annotation: object) -> _Column:
    types = {annotation, *get_args(annotation)}
    if int in types:
        return _Column(name, "int8")
    if float in types and not name.endswith("_seconds"):
        return _Column(name, "float8", "date_part('epoch', w.{})", "to_timestamp({})")
    if float in types:
        return _Column(name, "float8")
    return _Column(name, "uuid", "w.{}::text") if name.endswith("_id") else _Column(name, "text")


_COLUMNS = [_column(name, annotation) for name, annotation in Work.__annotations__.items()]
_FIXED = ("run_id", "root_id", "version_id", "graph", "trace")
_CHANGING = [column for column in _COLUMNS if column.name not in _FIXED]
WORK_FRAGMENTS = {
    "work_columns": ", ".join(column.selected.format(column.name) for column in _COLUMNS),
    "work_names": ", ".join(column.name for column in _COLUMNS),
    "work_json_types": ", ".join(f"{column.name} {column.json_type}" for column in _COLUMNS),
    "work_values": ", ".join(column.stored.format(column.name) for column in _COLUMNS),
    "work_changing_names": ", ".join(column.name for column in _CHANGING),
    "work_changing_values": ", ".join(column.stored.format(f"w.{column.name}") for column in _CHANGING),
    "work_excluded_values": ", ".join(f"excluded.{column.name}" for column in _CHANGING),
}
