"""Find what earlier runs, and earlier tasks of this one, left for a submission."""

import uuid

from scorer.problems import Changed, StorageError
from scorer.results import sheets
from scorer.results.folder import Folder, parts_of, tallies_of
from scorer.results.sheets import Sheet
from scorer.storage.store import Span, store_for


def new_part(submission: str) -> str:
    """Never the name of another, so a task that runs twice harms nothing."""
    return f"{parts_of(submission)}/{uuid.uuid4().hex}.parquet"


def load_sheets(out: Folder, submission: str) -> dict[str, Sheet | None]:
    """By path. None marks a file that is no sheet."""
    found = {}
    # A reducer writes its merged file and then deletes parts, so in this order none is missed.
    for paths in out.files(parts_of(submission)), [tallies_of(submission)]:
        contents = store_for(out.uri).read_spans([Span(f"{out.uri}/{path}") for path in paths])
        for path, data in zip(paths, contents, strict=True):
            if not isinstance(data, StorageError):
                found[path] = sheets.from_bytes(data)
            elif not isinstance(data, Changed):
                raise data
    return found
