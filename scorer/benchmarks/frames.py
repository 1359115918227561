"""Samples that are found by the pattern of their file names. A sample is `folder/frame`, or just `frame`."""

import fnmatch
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property

from scorer.benchmarks.affixes import SPLITS, WORD, frames_by_affixes
from scorer.benchmarks.layout import Found, Layout, no_samples
from scorer.benchmarks.names import without_suffix
from scorer.benchmarks.pairing import Wanted, choose, in_own_format
from scorer.benchmarks.samples import Sample
from scorer.formats.mask_files import SUFFIXES, is_mask
from scorer.problems import Problem, Refusal, refusal, some
from scorer.storage.files import File
from scorer.storage.tree import Tree

FRAME, MASK = "{frame}", "mask"
FOLDER = re.compile(r"\{(\w+)\}")
ANY_FOLDERS = "**"


class Frames(Layout, frozen=True):
    """Each sample has one file, whose role is `mask`."""

    pattern: str  # of the truth, such as {city}/{frame}_label.png
    also: Sequence[str] = ()  # what else a prediction may be called, beside that and its bare frame
    exclude: Sequence[str] = ()
    unique_frames: bool = False
    resample_by: str | None = None
    beside: dict[str, str] = {}  # further files of the truth, by role. Each gives the setting has_ROLE

    @cached_property
    def prediction_patterns(self) -> list[str]:
        return [self.pattern, *self.also, f"{FRAME}.{self.pattern.rpartition('.')[2]}"]

    @cached_property
    def _folder_roles(self) -> list[str]:
        return folder_roles(self.pattern)

    def describe(self) -> tuple[str, str]:
        names = dict.fromkeys(pattern.rpartition("/")[2] for pattern in self.prediction_patterns)
        return self.pattern.removeprefix(f"{ANY_FOLDERS}/"), " or ".join(names)

    def occurs_in(self, tree: Tree) -> bool:
        name = _name_pattern(self.pattern)
        return any(name.fullmatch(file.base_name) for file in tree.files)

    def find_truth(self, tree: Tree) -> Found:
        samples, warnings = _find_truth(tree, self.pattern, self.exclude)
        settings = {}
        for role, pattern in self.beside.items():
            files = {without_suffix(file.name.lower()): file for file in tree.files if is_mask(file.name)}
            found = [files.get(without_suffix(_sibling(sample, pattern).lower())) for sample in samples]
            settings[f"has_{role}"] = all(found)
            if all(found):
                for sample, file in zip(samples, filter(None, found), strict=True):
                    sample.files[role] = file
            elif any(found):
                lacking = some((s.name for s, file in zip(samples, found, strict=True) if not file), 3)
                message = f"there is no {pattern} for {lacking}, so the figures that need them are left out"
                warnings.append(Problem(f"missing-{role}", message, severity="warning"))
        return Found(samples, warnings, settings)

    def find_predictions(self, truth: Sequence[Sample], tree: Tree) -> Found:
        names = [sample.name for sample in truth]
        frames = {name.rpartition("/")[2] for name in names}
        stems = frames | {name.replace("/", "_") for name in names}
        wanted = list(_wanted(self, names, tree, _StemFinder(self.prediction_patterns, stems)))
        if not is_mask(self.pattern) or any(want.candidates for want in wanted):
            return Found(*choose(wanted, tree))
        masks = [file for file in tree.files if is_mask(file.name)]
        if tree.is_one_file and len(names) == len(masks) == 1:
            return Found([Sample(names[0], {MASK: masks[0]})], [])
        frame_of = frames_by_affixes(frames, {without_suffix(file.base_name) for file in masks})
        by_name = {file.base_name: frame_of.get(without_suffix(file.base_name)) for file in masks}
        wanted = list(_wanted(self, names, tree, by_name.get))
        _name_like_the_others(wanted, {frame: stem for stem, frame in frame_of.items()})
        return Found(*choose(wanted, tree))

    def spellings(self, sample: str) -> list[str]:
        paths = [sample, *(usual_name(pattern, sample) for pattern in self.prediction_patterns)]
        return paths + [path.rpartition("/")[2] for path in paths]

    def slices(self, sample: str) -> dict[str, str]:
        folders = sample.split("/")[:-1]
        if self.pattern.startswith(ANY_FOLDERS):
            return {"folder": folders[0]} if folders else {}
        return dict(zip(reversed(self._folder_roles), reversed(folders), strict=False))

    def unit(self, sample: str) -> tuple[str, str]:
        if self.resample_by and (group := self.slices(sample).get(self.resample_by)):
            return self.resample_by, group
        return "sample", sample


def _name_like_the_others(wanted: Sequence[Wanted], stem_of: Mapping[str, str]) -> None:
    """A missing file is asked for in the submission's own naming, as no other would pair with the rest."""
    for want in wanted:
        folder, slash, frame = want.sample.rpartition("/")
        if not want.candidates and frame in stem_of:
            want.usual_name = f"{folder}{slash}{stem_of[frame]}.{want.usual_name.rpartition('.')[2]}"


def _sibling(sample: Sample, pattern: str) -> str:
    folder, slash, _ = sample.files[MASK].name.rpartition("/")
    return folder + slash + usual_name(pattern, sample.name.rpartition("/")[2])


def check_pattern(pattern: str, has_folders: bool) -> None:
    *folders, name = pattern.split("/")
    before, frame, after = name.partition(FRAME)
    if not frame or re.search(r"[{}]", before + after) or "*" in before or not is_mask(name):
        raise ValueError(f"pattern {pattern!r} must look like 'prefix{FRAME}suffix.png'")
    are_plain = all(FOLDER.fullmatch(folder) or re.fullmatch(r"[^{}*]+", folder) for folder in folders)
    if folders and not (has_folders and (are_plain or folders == [ANY_FOLDERS])):
        allowed = "names such as {city}/masks/, or **/" if has_folders else "none, as any are searched"
        raise ValueError(f"pattern {pattern!r} has folders; it may have {allowed}")


def folder_roles(pattern: str) -> list[str]:
    return FOLDER.findall(pattern.rpartition("/")[0])


def usual_name(pattern: str, sample: str) -> str:
    folder, slash, frame = sample.rpartition("/")
    before, after = _usual_ends(pattern)
    return f"{folder}{slash}{before}{frame}{after}"


@cache
def _usual_ends(pattern: str) -> list[str]:
    return pattern.rpartition("/")[2].replace("*", "").split(FRAME)


@cache
def _around_frame(pattern: str) -> tuple[str, str]:
    """What comes before and after the frame, as regular expressions."""
    before, _, after = pattern.rpartition("/")[2].partition(FRAME)
    if is_mask(after):  # any format will do
        after, suffixes = after.rpartition(".")[0], f"(?:{'|'.join(map(re.escape, SUFFIXES))})"
    else:
        suffixes = ""
    return f"(?i:{re.escape(before)})", f"(?i:{'.*'.join(map(re.escape, after.split('*')))}{suffixes})"


def _name_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile("(.+?)".join(_around_frame(pattern)))


def _find_truth(tree: Tree, pattern: str, exclude: Sequence[str]) -> tuple[list[Sample], list[Problem]]:
    """The files that fit the pattern, below whatever folders wrap them."""
    name, due = _name_pattern(pattern), pattern.lower().split("/")[:-1]
    by_wrapper: dict[tuple[str, ...], list[Sample]] = defaultdict(list)
    too_shallow: list[Sample] = []
    for file in tree.files:
        *folders, base_name = file.name.split("/")
        found = name.fullmatch(base_name)
        if not found or any(fnmatch.fnmatchcase(base_name.lower(), e.lower()) for e in exclude):
            continue
        if due == [ANY_FOLDERS]:
            by_wrapper[()].append(Sample("/".join([*folders, found[1]]), {MASK: file}))
            continue
        pairs = list(zip(reversed(folders), reversed(due), strict=False))[::-1]
        if all(own.startswith("{") or folder.lower() == own for folder, own in pairs):
            named = [folder for folder, own in pairs if own.startswith("{")]
            sample = Sample("/".join([*named, found[1]]), {MASK: file})
            wrapper = folders[: len(folders) - len(pairs)]
            (too_shallow if len(folders) < len(due) else by_wrapper[tuple(wrapper)]).append(sample)
    if not by_wrapper and not too_shallow:
        raise no_samples(tree, f"file named like {pattern.removeprefix(ANY_FOLDERS + '/')}")
    if due == [ANY_FOLDERS]:
        return _without_repeats(_below_common_folder(by_wrapper[()]), pattern), []

    roots = [()] if () in by_wrapper else list(by_wrapper)
    if len(roots) > 1:
        places = some(map("/".join, roots))
        message = f"has files like {pattern} in more than one place: {places}. Point --gt at one split"
        raise refusal("several-splits", message)
    samples = _without_repeats(by_wrapper.pop(roots[0]) if roots else too_shallow, pattern)
    strays = [s for group in by_wrapper.values() for s in group] + (too_shallow if roots else [])
    if not strays:
        return samples, []
    names = some((stray.files[MASK].name for stray in strays), 3)
    message = f"files that do not lie where {pattern} says are not scored: {names}"
    return samples, [Problem("stray-truth", message, severity="warning")]


def _below_common_folder(samples: list[Sample]) -> list[Sample]:
    """Named without the folders that all share. Splits are never pooled."""
    folders = {sample.name.rpartition("/")[0] for sample in samples}
    if len({frozenset(SPLITS.intersection(WORD.findall(folder.lower()))) for folder in folders}) > 1:
        message = f"has masks in more than one split: {some(sorted(f or '.' for f in folders))}"
        raise refusal("several-splits", f"{message}. Point --gt at one split")
    wrapper = "" if "" in folders else posixpath.commonpath(list(folders))
    return [Sample(sample.name[len(wrapper) :].lstrip("/"), sample.files) for sample in samples]


def _without_repeats(samples: list[Sample], pattern: str) -> list[Sample]:
    if len({sample.name for sample in samples}) == len(samples):
        return samples
    files = defaultdict(list)
    for sample in samples:
        files[sample.name].append(sample.files[MASK])
    kept = {name: in_own_format(found, pattern) for name, found in files.items()}
    if repeats := {name: some(file.name for file in found) for name, found in kept.items() if len(found) > 1}:
        raise Refusal(
            *(Problem("two-candidates", f"has both {f}. Keep one", sample=n) for n, f in repeats.items())
        )
    return [Sample(name, {MASK: file}) for name, (file,) in kept.items()]


def _wanted(
    layout: Frames, samples: Sequence[str], tree: Tree, stem_of: Callable[[str], str | None]
) -> Iterator[Wanted]:
    """A file in the sample's folder comes first. A frame alone counts if no other sample could be meant."""
    unique_frames, fixed = layout.unique_frames, set(layout.pattern.split("/")[:-1])
    known = set(samples)
    frames = [sample.rpartition("/")[2] for sample in samples]
    frame_count = Counter(frames)
    joined = {sample.replace("/", "_"): sample for sample in samples if "/" in sample}
    depths = {sample.count("/") for sample in samples} - {0}

    placed: dict[str, list[File]] = defaultdict(list)  # by sample
    loose: dict[str, list[File]] = defaultdict(list)  # by frame
    beside_folders = set()  # where the submission keeps the truth's folders
    for file in tree.files:
        *folders, base_name = file.name.split("/")
        stem = stem_of(base_name)
        if stem is None:
            continue
        folders = [folder for folder in folders if folder not in fixed]
        for depth in () if unique_frames else depths:
            if (sample := "/".join([*folders[-depth:], stem])) in known:
                placed[sample].append(file)
                beside_folders.add(tuple(folders[:-1]))
                break
        else:
            (loose[stem] if stem in frame_count else placed[joined[stem]]).append(file)

    truth_folders = {sample.split("/")[-2] for sample in samples if "/" in sample}

    # One numbered folder may be a wrapper. Several, where the truth's are numbered too, are drives.
    parents = {file.name.split("/")[-2] for files in loose.values() for file in files if "/" in file.name}
    if len(numbered := set(filter(str.isdigit, parents))) > 1 and any(map(str.isdigit, truth_folders)):
        truth_folders |= numbered

    def is_of_another_folder(file: File) -> bool:
        folders = file.name.split("/")[:-1]
        return bool(folders) and (folders[-1] in truth_folders or tuple(folders[:-1]) in beside_folders)

    for sample, frame in zip(samples, frames, strict=True):
        candidates = placed.pop(sample, [])
        if unique_frames:
            candidates = candidates + loose.get(frame, [])
        elif not candidates and frame_count[frame] == 1:
            candidates = [file for file in loose.get(frame, []) if not is_of_another_folder(file)]
        if len(candidates) > 1:
            candidates = in_own_format(candidates, layout.pattern)
        yield Wanted(sample, MASK, usual_name(layout.pattern, sample), candidates)


class _StemFinder:
    """The longest known frame that a file name holds, under any of the patterns."""

    def __init__(self, patterns: Sequence[str], stems: set[str]) -> None:
        self._stems = stems
        self._lengths = sorted(set(map(len, stems)), reverse=True)
        self._patterns = [tuple(map(re.compile, _around_frame(pattern))) for pattern in patterns]

    def __call__(self, name: str) -> str | None:
        for before, after in self._patterns:
            if prefix := before.match(name):
                for length in self._lengths:
                    end = prefix.end() + length
                    stem = name[prefix.end() : end]
                    # A wildcard must not take frame 12 out of the name of frame 123.
                    if (
                        stem in self._stems
                        and after.fullmatch(name, end)
                        and not _splits_number(name, end, after)
                    ):
                        return stem
        return None


def _splits_number(name: str, end: int, after: re.Pattern[str]) -> bool:
    return name[end - 1 : end + 1].isdigit() and after.pattern.startswith("(?i:.*")
