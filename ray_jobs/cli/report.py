"""scorer report"""

from typing import Annotated

import typer

from ray_jobs.cli.options import RankBy, Slices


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
    to: Annotated[
        str | None, typer.Option(metavar="URI", help="Where --only writes. [default: OUT/only/...]")
    ] = None,
) -> None:
    """Write a finished run's report and tables again, without decoding anything.

    \b
    Example:
      scorer report demo/idd-semantic/results --entry hasty
      scorer report demo/idd-semantic/results --slices demo/idd-semantic/slices.csv --only split=public
    """
    from ray_jobs.cli.console import show_results
    from scorer.engine.publish import REPORT, republish
    from scorer.problems import visible

    results, folder = republish(out, slices, rank_by, entry or (), only or (), to)
    show_results(results)
    print(f"\nThe report is {visible(folder.uri)}/{REPORT}")
