"""Benchmarks by name, from a TOML file, or from a stored record."""

import difflib
from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata, resources
from pathlib import PurePath
from typing import Any

import msgspec
from msgspec import Struct

from scorer.benchmarks.base import Benchmark
from scorer.benchmarks.cityscapes import Cityscapes
from scorer.benchmarks.dataset import read_dataset
from scorer.benchmarks.idd import IddLite, IddSemantic
from scorer.benchmarks.localization import Localization
from scorer.benchmarks.panoptic import Panoptic
from scorer.benchmarks.semantic import Semantic
from scorer.benchmarks.xbd import Xbd
from scorer.problems import ScorerError
from scorer.storage.text import read_given

ENTRY_POINTS = "scorer.benchmarks"


def _semantic(kind: type[Semantic], name: str, toml: bytes) -> Semantic:
    dataset = read_dataset(toml)
    return kind(name=dataset.name or name, description=dataset.description, dataset=dataset)


def _preset(kind: type[Semantic], name: str) -> Semantic:
    return _semantic(kind, name, (resources.files(__package__) / "presets" / f"{name}.toml").read_bytes())


BUILT_IN: dict[str, Callable[..., Benchmark]] = {
    "idd-semantic": partial(_preset, IddSemantic),
    "idd-lite": partial(_preset, IddLite),
    "idd-panoptic": partial(Panoptic, description="IDD panoptic segmentation: PQ, SQ and RQ"),
    "idd-localization": partial(Localization, description="IDD localization: trajectory error in metres"),
    "xview2": partial(Xbd, description="xView2 building damage: pixel and object F1"),
    "xfbd": partial(
        Xbd, description="xFBD: as xview2, but a class with no truth is null", absent_is_null=True
    ),
    "cityscapes-semantic": partial(_preset, Cityscapes),
    "coco-panoptic": partial(Panoptic, description="COCO panoptic segmentation: PQ, SQ and RQ"),
    "ade20k-150": partial(_preset, Semantic),
    "pascal-voc": partial(_preset, Semantic),
}


def names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *sorted(metadata.entry_points(group=ENTRY_POINTS).names)]))


def load(name: str) -> Benchmark:
    """A built-in benchmark, one that an installed package adds, or a TOML file."""
    if name in BUILT_IN:
        return BUILT_IN[name](name=name)
    if name.lower().endswith(".toml"):
        return from_toml(name)
    for entry_point in metadata.entry_points(group=ENTRY_POINTS, name=name):
        benchmark: Benchmark = entry_point.load()()
        return benchmark
    near = difflib.get_close_matches(name, names(), 1)
    guess = f" Did you mean {near[0]}?" if near else ""
    raise ScorerError(
        f"there is no benchmark {name!r}.{guess} Give a TOML file or one of: {', '.join(names())}"
    )


def from_toml(path: str) -> Semantic:
    return read_given(path, partial(_semantic, Semantic, PurePath(path).stem))


def configure(benchmark: Benchmark, **settings: Any) -> Benchmark:
    """The benchmark with those of the settings that are given, each checked."""
    given = {name: value for name, value in settings.items() if value}
    for name in given:
        if name not in benchmark.__struct_fields__:
            raise ScorerError(f"--{name.replace('_', '-')} does not apply to {benchmark.name}")
    try:
        return msgspec.convert(
            msgspec.to_builtins(benchmark) | msgspec.to_builtins(given), type(benchmark), strict=False
        )
    except msgspec.ValidationError as error:
        raise ScorerError(f"a setting is not valid: {error}") from None


class Record(Struct, frozen=True):
    """A benchmark as results and manifests store it."""

    name: str
    kind: str
    rules_version: int
    settings: dict[str, Any]

    @classmethod
    def of(cls, benchmark: Benchmark) -> "Record":
        kind = type(benchmark)
        return cls(benchmark.name, kind.__name__, kind.rules_version, msgspec.to_builtins(benchmark))

    def restore(self) -> Benchmark:
        if self.name not in BUILT_IN and self.name in names():
            load(self.name)  # which defines its class
        for kind in _descendants(Benchmark):
            if kind.__name__ == self.kind:
                try:
                    return msgspec.convert(self.settings, kind)
                except msgspec.ValidationError as error:
                    raise ScorerError(f"the stored settings of {self.name} are damaged: {error}") from None
        raise ScorerError(f"the benchmark {self.name} is not installed. Install the package that adds it")


def _descendants(kind: type[Benchmark]) -> Iterator[type[Benchmark]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)
