"""The `scorer` command. Its modules import the library only when they run, so help is instant."""

import atexit
import gc
import io
import os
import signal
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from ray_jobs import GC_THRESHOLD
from ray_jobs.cli import (
    benchmarks,
    bundle,
    challenge,
    check,
    compare,
    constrained,
    demo,
    job,
    manifest,
    official,
    prepare,
    report,
    run,
    submit,
    submit_challenge,
    table,
    verify,
)
from ray_jobs.cli.options import Command
from scorer import __version__

SUBMIT_CHALLENGE = "submit challenge"


class _Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        """`submit` takes a run, or else a contest: by the word `challenge`, or by its file alone."""
        if args[:2] == SUBMIT_CHALLENGE.split():
            args = [SUBMIT_CHALLENGE, *args[2:]]
        elif args[:1] == ["submit"] and any(word.lower().endswith(".toml") for word in args):
            is_run = any(
                word.partition("=")[0] in ("--gt", "--pred", "--submissions", "--out") for word in args
            )
            args = args if is_run else [SUBMIT_CHALLENGE, *args[1:]]
        return super().resolve_command(ctx, args)


app = typer.Typer(
    cls=_Commands,
    name="scorer",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    demo.demo,
    run.run,
    challenge.challenge,
    submit.submit,
    check.check,
    manifest.manifest,
    report.report,
    compare.compare,
    table.table,
    verify.verify,
    benchmarks.benchmarks,
    constrained.constrained,
):
    app.command(cls=Command)(command)
app.command(SUBMIT_CHALLENGE, cls=Command, hidden=True)(submit_challenge.submit_challenge)
for group in job, prepare, official, bundle:
    app.add_typer(group.app, name=group.__name__.rpartition(".")[2], no_args_is_help=True)
    for registered in group.app.registered_commands:
        registered.cls = Command


def _show_version(asked: bool) -> None:
    if asked:
        print(f"scorer {__version__}")
        raise typer.Exit


@app.callback()
def _scorer(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Score many submissions against one test split, from any storage, into Parquet.

    Exit status: 0, all were scored; 1, some submission was not; 2, the run could not go on.

    \b
    Example:
      scorer demo
    """


class _Output(io.FileIO):
    """A reader that leaves early, such as `head`, must neither stop a run nor change its status."""

    @classmethod
    def text(cls, descriptor: int) -> io.TextIOWrapper:
        return io.TextIOWrapper(
            cls(descriptor, "w", closefd=False), errors="backslashreplace", line_buffering=True
        )

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        with suppress(BrokenPipeError):
            while rest:
                rest = rest[super().write(rest) or 0 :]
        return len(data)


def main() -> None:
    # Tasks already fill every core, so more threads inside one only compete.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(GC_THRESHOLD)
    atexit.register(gc.freeze)  # or the end of the process would go through them all again
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as cleanly as on Ctrl-C
    if sys.stdout is sys.__stdout__ and not os.isatty(1):
        sys.stdout, sys.stderr = _Output.text(1), _Output.text(2)
    try:
        app(prog_name="scorer")
    except Exception as error:
        from ray_jobs.cli.console import show_failure
        from scorer.problems import NotScored

        show_failure(error)
        sys.exit(1 if isinstance(error, NotScored) else 2)
