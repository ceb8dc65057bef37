"""`turnout workflows import`, for a file from Interlock or ctlrm."""

from pathlib import Path

from turnout import wire
from turnout.cli.connection import connect
from turnout.cli.display.terminal import note
from turnout.definition.loader import read_data
from turnout.definition.wording import show
from turnout.errors import Conflict, Invalid, Malformed
from turnout.files import read_file
from turnout.importers import ctlrm, interlock
from turnout.values import Json


def is_foreign(data: Json) -> bool:
    return interlock.is_interlock(data) or ctlrm.is_ctlrm(data)


def import_foreign(data: Json, ids: Path | None, lossy: bool, out: Path | None) -> list[wire.Published]:
    """Convert the file and publish its workflows, all or none. The root workflow is returned last."""
    if interlock.is_interlock(data):
        conversion = interlock.convert(data, _children(ids) if ids else {})
    elif ids:
        raise Invalid("invalid_import", "--ids is for Interlock's files, and this is a ctlrm template.")
    else:
        conversion = ctlrm.convert(data)
    for sentence in conversion.notes:
        note(f"Note: {sentence}")
    for sentence in conversion.changes:
        note(f"Change: {sentence}")
    if conversion.changes and not lossy:
        raise Conflict("lossy_import", "Nothing was imported. To accept these changes, add --lossy.")
    if out:
        _write({out / f"{name}.yaml": text.encode() for name, text in conversion.workflows}, out)
    return connect().client.publish_all(text for _, text in conversion.workflows)


def _children(ids: Path) -> dict[str, Json]:
    """Read the children's exports, by workflowId. The paths in `ids` are relative to its folder."""
    match _read(ids):
        case list(records) if all(isinstance(each, dict) and "id" in each for each in records):
            return {str(each["id"]): each for each in records}
        case dict(files):
            for id, file in files.items():
                if not isinstance(file, str) or not file.isprintable():
                    raise _not_ids(ids, f"{show(id)} has {show(file)} for its file")
            return {id: _read(ids.parent / file) for id, file in files.items()}
    raise _not_ids(ids, "it is not an object")


def _not_ids(ids: Path, reason: str) -> Invalid:
    return Invalid(
        "invalid_import",
        f'{ids} cannot be used for --ids: {reason}. Write {{"WORKFLOW_ID": "export.json", ...}}, '
        "or give the list that `interlock workflows` prints.",
    )


def _read(path: Path) -> Json:
    return read_data(read_file(path), str(path))


def _write(files: dict[Path, bytes], folder: Path) -> None:
    for path, content in files.items():
        if path.is_file() and read_file(path) != content:
            raise Conflict(
                "file_exists", f"Nothing was imported: {path} has other content. Move it, or change --out."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            path.write_bytes(content)
    except OSError as error:
        raise Malformed("unwritable_file", f"Cannot write {error.filename}: {error.strerror}.") from None
    note(f"The YAML is in {folder.resolve()}.")
