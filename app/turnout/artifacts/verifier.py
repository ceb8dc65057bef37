"""Checking an archive against its manifest, with no server and without extracting it."""

import hashlib
import io
import stat
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from turnout import limits
from turnout.artifacts.archives import MANIFEST, Listed, Manifest, check_count
from turnout.errors import Invalid, Malformed, TooLarge
from turnout.values import refuse_size

_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)
_INDEX_BYTES = 48 * limits.MIB
_MANIFEST_BYTES = 64 * limits.MIB


class Verdict(Struct):
    """How an archive differs from its manifest. `manifest_digest` identifies the whole archive."""

    subject: str
    manifest_digest: str
    files: int
    changed: list[str]
    added: list[str]
    missing: list[str]

    @property
    def intact(self) -> bool:
        return not (self.changed or self.added or self.missing)


class _Bounded(io.BufferedReader):
    """A file that refuses huge reads, as `zipfile` reads its index in one call, whatever size it claims."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > _INDEX_BYTES:
            raise refuse_size("The archive's index", _INDEX_BYTES)
        return super().read(size)


def verify(path: Path, digest: str | None = None, most_bytes: int = limits.VERIFIED_BYTES) -> Verdict:
    """Check an archive. `digest` is its manifest's at the export; `most_bytes` bounds its unpacked size."""
    try:
        file = _Bounded(io.FileIO(path))
    except OSError as error:
        raise Malformed("unreadable_file", f"Cannot read {path}: {error.strerror}.") from None
    with file, _open(path, file) as archive:
        members = [member for member in archive.infolist() if member.file_size or not member.is_dir()]
        check_count(len(members) - 1)
        if (total := sum(member.file_size for member in members)) > most_bytes:
            raise TooLarge(
                "limit_exceeded",
                f"{path} unpacks to {total:,} bytes, past the limit of {most_bytes:,}. --max-gib raises it.",
            )
        manifest, found = _manifest(path, archive)
        verdict = Verdict(manifest.subject, found, len(manifest.files), [], [], [])
        if digest is not None and digest.lower() != found:
            verdict.changed.append(MANIFEST)
        unseen, own = manifest.files, archive.getinfo(MANIFEST)
        for member in members:
            if member is own:
                continue
            # A second file of one name is an addition too: which is extracted depends on the program.
            if (listed := unseen.pop(member.orig_filename, None)) is None:
                verdict.added.append(member.orig_filename)
            elif not _matches(archive, member, listed):
                verdict.changed.append(member.orig_filename)
        verdict.missing = list(unseen)
        return verdict


def _open(path: Path, file: _Bounded) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file)
    except _DAMAGED:
        raise Invalid("invalid_archive", f"{path} is not a ZIP file, or has been cut short.") from None


def _manifest(path: Path, archive: zipfile.ZipFile) -> tuple[Manifest, str]:
    if MANIFEST not in archive.namelist():
        raise Invalid("invalid_archive", f"{path} is missing {MANIFEST}, so nothing in it can be checked.")
    if (member := archive.getinfo(MANIFEST)).file_size > _MANIFEST_BYTES:
        raise refuse_size(f"{MANIFEST} in {path}", _MANIFEST_BYTES)
    try:
        text = b"".join(_unpacked(archive, member))
        return msgspec.json.decode(text, type=Manifest), hashlib.sha256(text).hexdigest()
    except (msgspec.DecodeError, *_DAMAGED) as error:
        raise Invalid("invalid_archive", f"{MANIFEST} in {path} cannot be read: {error}.") from None


def _matches(archive: zipfile.ZipFile, member: zipfile.ZipInfo, listed: Listed) -> bool:
    if member.file_size != listed.size or stat.S_ISLNK(member.external_attr >> 16):
        return False
    hashed = hashlib.sha256()
    try:
        for piece in _unpacked(archive, member):
            hashed.update(piece)
    except _DAMAGED:
        return False
    return hashed.hexdigest() == listed.sha256


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    # `zipfile` unpacks the other methods with no bound on memory.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("it is packed by a method other than Deflate")
    with archive.open(member) as file:
        while piece := file.read(limits.MIB):
            yield piece
