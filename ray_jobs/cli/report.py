"""scorer report"""

from typing import Annotated

import typer

from ray_jobs.cli.options import PerBuilding, PerSample, RankBy, Slices


def report(
    out: Annotated[str, typer.Argument(metavar="OUT", help="The --out folder of a finished run.")],
    slices: Slices = None,
    rank_by: RankBy = None,
    entry: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also picture this entry's worst samples. Repeatable."),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN=VALUE", help="Write a page and tables of this slice alone, fit to publish."
        ),
    ] = None,
    per_sample: PerSample = False,
    per_building: PerBuilding = False,
    detail: Annotated[
        bool,
        typer.Option(
            "--detail", help="With --only, add counts, confusion and finer slices. They reveal truth."
        ),
    ] = False,
    to: Annotated[
        str | None, typer.Option(metavar="URI", help="Where --only writes. [default: OUT/only/...]")
    ] = None,
) -> None:
    """Write a finished run's report and tables again, without scoring again.

    \b
    Example:
      scorer report demo/idd-semantic/results --entry hasty
      scorer report demo/idd-semantic/results --slices demo/idd-semantic/slices.csv --only split=public
    """
    from ray_jobs.cli.console import show_results
    from ray_jobs.cli.progress import ConsoleProgress
    from scorer.problems import visible
    from scorer.report.republish import publish_slice, republish
    from scorer.results.details import asked_for
    from scorer.results.folder import REPORT
    from scorer.results.stored import StoredRun

    if (to or detail) and not only:
        raise typer.BadParameter("--to and --detail go with --only")
    if (entry or per_sample or per_building) and only:
        raise typer.BadParameter(
            "--entry, --per-sample and --per-building show truth, so they do not go with --only"
        )
    stored = StoredRun.open(out, slices)
    if only:
        results, folder = publish_slice(stored, only, rank_by, to, detail)
    else:
        results = republish(
            stored, rank_by, entry or (), asked_for(per_sample, per_building), ConsoleProgress()
        )
        folder = stored.folder
    show_results(results)
    print(f"\nThe report is {visible(folder.uri)}/{REPORT}")
