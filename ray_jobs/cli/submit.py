"""scorer submit"""

import shutil
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ray_jobs.cli.options import Dashboard, EngineOptions, Rules, with_groups
from ray_jobs.cli.run import Inputs

if TYPE_CHECKING:
    from ray_jobs.jobs import Cluster

Detach = Annotated[bool, typer.Option("--detach", help="Print the job's id and return at once.")]


@with_groups
def submit(
    inputs: Inputs,
    rules: Rules,
    engine_options: EngineOptions,
    address: Dashboard = None,
    detach: Detach = False,
) -> None:
    """Send a run or a contest to a Ray cluster as a job.

    The cluster uses its own storage credentials: none are sent. If it lacks this version of scorer,
    the job brings it along. For a contest, see `scorer submit challenge --help`.

    \b
    Example:
      scorer submit xview2 --gt s3://challenge/gt --submissions s3://challenge/entries \\
        --out s3://challenge/results --address http://127.0.0.1:8265
    """
    rules.benchmark(inputs.benchmark)  # refuse mistakes here
    inputs, local_paths = _made_absolute(inputs)
    with tempfile.TemporaryDirectory() as folder:
        inputs, rules = _with_small_files_in(Path(folder), inputs, rules)
        options = asdict(inputs) | asdict(rules) | asdict(replace(engine_options, address=None))
        benchmark = options.pop("benchmark")
        send_job(["run", *as_arguments(options), "--", benchmark], folder, local_paths, address, detach)


def send_job(
    arguments: list[str], folder: str, local_paths: list[str], address: str | None, detach: bool
) -> None:
    """Whatever is in the folder goes with the job."""
    from ray_jobs.cli.console import note
    from ray_jobs.jobs import Cluster

    cluster = Cluster(address)
    environment = cluster.environment_for(local_paths)
    if environment:
        note("The cluster lacks this version of scorer, so the job will install it first.")
    if any(Path(folder).iterdir()):
        environment["working_dir"] = folder
    job = cluster.submit(arguments, environment)
    if detach:
        print(job)
    else:
        note(f"Job {job} is submitted.")
        follow(cluster, job)


def follow(cluster: Cluster, job: str) -> None:
    from ray_jobs.cli.console import note
    from ray_jobs.jobs import exit_status

    try:
        details = cluster.follow(job, sys.stdout.write)
    except KeyboardInterrupt:
        note(f"The job goes on. To end it: scorer job stop {job} --address {cluster.address}")
        raise
    if details.driver_exit_code not in (0, 1, 2):
        note(f"Job {job} is {details.status.lower()}: {(details.message or '').partition(chr(10))[0]}")
    raise typer.Exit(exit_status(details))


def _made_absolute(inputs: Inputs) -> tuple[Inputs, list[str]]:
    """The inputs as any machine would name them, and the local paths that the cluster must see."""
    from scorer.problems import ScorerError
    from scorer.run.sources import NAMED, resolve
    from scorer.storage.store import absolute, is_local
    from scorer.storage.tree import Source

    paths = []

    def resolved(text: str) -> str:
        uri = Source.parse(text).uri
        if is_local(uri):
            if not Path(uri).exists():
                raise ScorerError(f"{uri} does not exist. Check the path")
            paths.append(uri)
        head, chained, _ = text.partition("::")
        return f"{head}::{uri}" if chained and uri != absolute(text) else uri

    if not inputs.out:
        raise typer.BadParameter("a job needs --out")
    gt, pred = resolved(inputs.gt), []
    for text in inputs.pred or ():
        if "://" in text:  # only the cluster may be able to read it
            name, named, place = text.partition("=") if NAMED.fullmatch(text) else ("", "", text)
            pred.append(name + named + resolved(place))
        else:
            for label, source in resolve(text, [gt]):
                pred.append(f"{label}={resolved(source.uri)}" if label else resolved(source.uri))
    submissions, out = list(map(resolved, inputs.submissions or ())), absolute(inputs.out)
    if is_local(out):
        Path(out).mkdir(parents=True, exist_ok=True)  # so that the cluster can show that it sees it
        paths.append(out)
    return replace(inputs, gt=gt, pred=pred, submissions=submissions, out=out), paths


def _with_small_files_in(folder: Path, inputs: Inputs, rules: Rules) -> tuple[Inputs, Rules]:
    def sent(path: str | None) -> str | None:
        return path and sent_with_job(path, folder)

    if inputs.benchmark.lower().endswith(".toml"):
        inputs = replace(inputs, benchmark=sent_with_job(inputs.benchmark, folder))
    lists = replace(rules, samples=sent(rules.samples), exclude=sent(rules.exclude))
    return replace(inputs, slices=sent(inputs.slices)), lists


def sent_with_job(path: str, folder: Path) -> str:
    """A small local file travels in the folder. Returns what the job must call it."""
    from scorer.problems import ScorerError
    from scorer.storage.store import absolute, is_local

    if not is_local(uri := absolute(path)):
        return uri
    if not Path(uri).is_file():
        raise ScorerError(f"{uri} does not exist. Check the path")
    (own := folder / str(len(list(folder.iterdir())))).mkdir()  # two of them may have one name
    return Path(shutil.copy(uri, own)).relative_to(folder).as_posix()


def as_arguments(options: dict[str, object]) -> list[str]:
    arguments = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            if item is not None and item is not False:
                arguments.append(flag if item is True else f"{flag}={item}")
    return arguments
