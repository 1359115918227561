"""A source of files, whatever its form, as one flat listing."""

import hashlib
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

import msgspec
from msgspec import Struct

from scorer.limits import Limits
from scorer.masks.png import Bytes
from scorer.problems import refusal
from scorer.storage import archives
from scorer.storage.files import File, fetch
from scorer.storage.store import UNVERSIONED, Entry, absolute, storage_errors, store_for

LITTER = {".ds_store", "thumbs.db", "desktop.ini"}
LITTER_FOLDERS = {"__MACOSX", ".git", ".ipynb_checkpoints"}


def digest(value: object, length: int = 16) -> str:
    return hashlib.blake2b(msgspec.msgpack.encode(value), digest_size=length).hexdigest()


def printable(name: str) -> str:
    """A name from the file system, with any bytes that are not UTF-8 replaced."""
    return name.encode(errors="replace").decode()


class Source(Struct, frozen=True):
    """A folder, an archive, or one file together with the folder of the same name."""

    uri: str
    inside: str = ""  # the part of an archive that is meant
    companion: str | None = None  # the folder that goes with a file, if it has another name

    @classmethod
    def parse(cls, text: str) -> "Source":
        head, chained, outer = text.partition("::")
        if chained and head.startswith(("zip://", "tar://")):
            return cls(absolute(outer), head[len("zip://") :].strip("/*"))
        return cls(absolute(text))


@dataclass(frozen=True)
class Listing:
    """The stored objects behind a source. Making one reads none of them."""

    source: Source
    objects: list[tuple[str, Entry]]
    is_archive: bool = False

    @property
    def version(self) -> str:
        return digest((self.source, [entry for _, entry in self.objects]))

    @property
    def is_versioned(self) -> bool:
        return not any(entry.stamp.startswith(UNVERSIONED) for _, entry in self.objects)


def list_source(source: Source, *skip: str) -> Listing:
    """`skip` are folders to leave out if they lie inside, such as the run's own output."""
    uri = source.uri
    name = printable(uri.rpartition("/")[2])
    root = store_for(uri).stat(uri)
    if root is None:
        raise refusal("not-found", "does not exist. Check the path", printable(uri))
    if root.is_folder:
        return Listing(source, _walk(uri, "", skip))
    objects = [(uri, root._replace(name=name))]
    if archives.archive_suffix(name):
        return Listing(source, objects, is_archive=True)
    stem = name.rpartition(".")[0]
    if name.lower().endswith(".json"):
        objects += _walk(source.companion or uri.rpartition(".")[0], f"{stem}/", skip)
    return Listing(source, objects)


def _walk(folder: str, prefix: str, skip: tuple[str, ...]) -> list[tuple[str, Entry]]:
    objects, skipped = [], tuple(f"{inner}/" for inner in skip if inner.startswith(f"{folder}/"))
    for entry in sorted(store_for(folder).walk(folder)):
        uri = f"{folder}/{entry.name}"
        if uri.startswith(skipped):
            continue
        # A name that is not text cannot be sent to a worker, and is no sample's name either.
        if not is_litter(entry.name) and (uri.isascii() or printable(uri) == uri):
            objects.append((uri, entry._replace(name=prefix + entry.name) if prefix else entry))
    return objects


def is_litter(path: str) -> bool:
    """What operating systems and tools leave beside people's files."""
    *folders, name = path.split("/")
    return name.startswith("._") or name.lower() in LITTER or not LITTER_FOLDERS.isdisjoint(folders)


def tidy(path: str) -> str:
    """One spelling for a path, however its separators and accents were written."""
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return "/".join([part for part in parts if part not in ("", ".", "..")])


@dataclass(frozen=True)
class Tree:
    files: list[File]  # in order of name
    limits: Limits

    def ending(self, suffix: str) -> list[File]:
        return [file for file in self.files if file.name.lower().endswith(suffix)]

    def admit(self, file: File) -> None:
        """Refuse a file that is too large to be read."""
        limit = "json_bytes" if file.name.lower().endswith(".json") else "file_bytes"
        self.limits.enforce(limit, file.size, "bytes", file.name)

    def read(self, file: File) -> Bytes:
        self.admit(file)
        return fetch([file])[0].read()


@contextmanager
def open_tree(listing: Listing, limits: Limits) -> Iterator[Tree]:
    """The members of a tar are readable only while this is open."""
    with ExitStack() as cleanup:

        def spool() -> IO[bytes]:
            with storage_errors(tempfile.gettempdir()):
                return cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="scorer-"))

        if listing.is_archive:
            files = archives.members(*listing.objects[0], limits, spool)
        else:
            limits.enforce("members", len(listing.objects), "files", listing.source.uri)
            files = [File(e.name, e.size, uri, e.stamp, 0, e.size) for uri, e in listing.objects]
        for file in files:
            file.name = tidy(file.name)
        if listing.is_archive:
            inside = tidy(listing.source.inside)
            prefixes = (f"{inside}/", f"{inside.removesuffix('.json')}/") if inside else ""
            files = [f for f in files if f.name == inside or f.name.startswith(prefixes)]
            files = [file for file in files if not is_litter(file.name)]
        yield Tree(sorted(files, key=lambda file: file.name), limits)
