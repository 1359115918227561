"""What lies in a track's place for uploads tonight: team folders, or the rows of a CSV."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from scorer.benchmarks.base import Benchmark
from scorer.challenge.exports import Exports
from scorer.challenge.file import beside
from scorer.engine import Executor
from scorer.formats.tables import read_table
from scorer.formats.text import UNREADABLE, as_number
from scorer.limits import Limits
from scorer.problems import Problem, Refusal, ScorerError, StorageError, refusal
from scorer.run.sources import with_its_pngs
from scorer.run.submissions import is_submission, name_of
from scorer.storage.base import Listed
from scorer.storage.files import File
from scorer.storage.given import read_given
from scorer.storage.store import holds, is_local, store_for
from scorer.storage.tree import Source, digest, is_litter, list_source, printable, tidy

SECONDS_SINCE_1970 = range(10**9, 10**10)


@dataclass
class Offer:
    team: str
    uri: str
    time: datetime | None = None  # if a CSV gives it
    method: str = ""
    files: list[File] = field(default_factory=list)
    is_one_file: bool = False
    modified: Callable[[], float] = float  # by the storage's clock. It is asked only of what is new
    fault: ScorerError | None = None  # a Refusal is the entrant's

    @property
    def stamp(self) -> str:
        """A zip's member keeps its stamp when the zip is made again."""
        return digest([(f.name, (f.size, f.crc) if f.packing else f.stamp) for f in self.files])


def is_listing(submissions: str) -> bool:
    return submissions.lower().endswith((".csv", ".tsv"))


def find_offers(submissions: str, benchmark: Benchmark, own: list[str], cleanup: ExitStack) -> list[Offer]:
    """`own` are the truths and the output. Files in a tar are readable until `cleanup` ends."""
    if not is_listing(submissions):
        return _in_team_folders(submissions, benchmark, own)
    offers = read_listing(submissions, benchmark.limits)
    exports = Exports(submissions.rpartition("/")[0], benchmark.limits, cleanup)
    with Executor() as threads:
        list(threads.map(partial(_fill, benchmark, exports), offers))
    return offers


def read_listing(path: str, limits: Limits) -> list[Offer]:
    return read_given(path, partial(_rows, path.rpartition("/")[0], limits))


def _rows(folder: str, limits: Limits, data: bytes) -> list[Offer]:
    table = read_table(data, ("uri", "team", "time"), limits)
    methods = table.texts("method") if "method" in table.columns else [""] * len(table.lines)
    rows = zip(
        table.lines, table.texts("uri"), table.texts("team"), table.texts("time"), methods, strict=True
    )
    offers, problems = {}, []
    for line, uri, team, text, method in rows:
        try:
            if not uri or not team:
                raise ValueError("needs both a uri and a team")
            if UNREADABLE in uri + team + method:
                raise ValueError("is not UTF-8 text. Save the file as CSV UTF-8")
            offer = Offer(_team(team), beside(folder, uri), _time(text), method)
            offers[offer.team, offer.uri, offer.time] = offer
        except (ValueError, ScorerError) as error:
            problems.append(Problem("bad-row", f"line {line} {error}"))
    spellings: dict[str, str] = {}
    for team in dict.fromkeys(offer.team for offer in offers.values()):
        if (twin := spellings.setdefault(team.casefold(), team)) != team:
            problems.append(Problem("bad-row", f"has both the teams {twin!r} and {team!r}. Use one spelling"))
    if problems:
        raise Refusal(*problems)
    return list(offers.values())


def _team(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", printable(text)).split()) or "_"


def _time(text: str) -> datetime:
    if (number := as_number(text)) and int(number) in SECONDS_SINCE_1970:
        return datetime.fromtimestamp(float(number), UTC)
    try:
        time = datetime.fromisoformat(text.upper().replace(" UTC", "Z").replace(" GMT", "Z"))
    except ValueError:
        raise ValueError(f"has the time {text[:40]!r}. Write it as 2027-03-01T23:59:00Z") from None
    if time.tzinfo is None:
        raise ValueError(f"has the time {text}, without a zone. Add Z for UTC, or an offset such as +05:30")
    return time.astimezone(UTC)


def _fill(benchmark: Benchmark, exports: Exports, offer: Offer) -> None:
    try:
        source = Source.parse(offer.uri)
        if not source.inside and (found := store_for(source.uri).stat(source.uri)):
            _fill_from_store(offer, found, benchmark)
        else:
            offer.files, offer.is_one_file = exports.find(source)
    except ScorerError as error:  # the row or the export is at fault, and not the entrant
        offer.fault = StorageError(str(error))


def _fill_from_store(offer: Offer, found: Listed, benchmark: Benchmark) -> None:
    uri, store = offer.uri, store_for(offer.uri)
    source = with_its_pngs(Source(uri), benchmark)
    if found.is_folder or source.companion:
        offer.files = list_source(Source(uri)).files
        folder = uri if found.is_folder else uri.rpartition(".")[0]
        newest = 0 if found.is_folder else found.modified
        offer.modified = lambda: (
            max([newest, *(listed.modified for listed in store.walk(folder))]) or found.modified
        )
    else:
        offer.files = [File(tidy(uri.rpartition("/")[2]), found.size, uri, found.stamp, 0, found.size)]
        offer.is_one_file, offer.modified = True, lambda: found.modified


def _in_team_folders(root: str, benchmark: Benchmark, own: list[str]) -> list[Offer]:
    if (found := store_for(root).stat(root)) and not found.is_folder:
        raise ScorerError(f"{root} is a file. Give a folder of team folders, or a CSV of uri, team and time")
    if not found and is_local(root):  # in a bucket, a folder begins with its first file
        raise ScorerError(f"{root} does not exist. Check the path, or make the folder")
    offers, teams = [], []
    for uri, child in _children(root):
        if child.is_folder and not any(holds(uri, place) for place in own):
            teams.append(uri)
        elif not child.is_folder and is_submission(child.name, benchmark) and uri not in own:
            offers.append(_offer(name_of(child.name), uri, child, benchmark))
    with Executor() as threads:
        for _, of_team in threads.map(_of_team, teams, benchmark):
            offers += of_team
    return sorted(offers, key=lambda offer: offer.uri)


def _of_team(benchmark: Benchmark, folder: str) -> list[Offer]:
    children, team = dict(_children(folder)), folder.rpartition("/")[2]
    if benchmark.layout.pairs_listing_with_folder:
        children = {uri: child for uri, child in children.items() if f"{uri}.json" not in children}
    return [_offer(team, uri, child, benchmark) for uri, child in children.items()]


def _children(folder: str) -> Iterator[tuple[str, Listed]]:
    for child in store_for(folder).children(folder):
        path = f"{child.name}/" if child.is_folder else child.name
        if not child.name.startswith(".") and not is_litter(path):
            yield f"{folder}/{child.name}", child


def _offer(team: str, uri: str, found: Listed, benchmark: Benchmark) -> Offer:
    offer = Offer(_team(team), printable(uri), modified=lambda: found.modified)
    try:
        if offer.uri != uri:
            raise refusal("bad-name", "has a name that is not UTF-8 text. Rename it")
        _fill_from_store(offer, found, benchmark)
        if offer.is_one_file and not is_submission(found.name, benchmark):
            raise refusal("not-an-upload", "is no archive or folder. Pack all the predictions into one .zip")
    except ScorerError as error:
        offer.fault = error
    return offer
