"""scorer job"""

from typing import Annotated

import typer

from ray_jobs.cli.options import Dashboard
from ray_jobs.cli.submit import follow as follow_job

app = typer.Typer(
    help="Look at or stop a submitted job.\n\n\b\nExample:\n  scorer job status scorer-run-0123456789"
)
JobId = Annotated[str, typer.Argument(metavar="ID", help="As `scorer submit` printed it.")]


@app.command()
def status(job: JobId, address: Dashboard = None) -> None:
    """Say how a job stands. Once it has ended, exit with its status.

    \b
    Example:
      scorer job status scorer-run-0123456789
    """
    from ray_jobs.jobs import Cluster, exit_status

    details = Cluster(address).details(job)
    if not details.status.is_terminal():
        print(details.status.lower())
        return
    code = exit_status(details)
    ending = ("finished: all were scored", "finished: some submission was not scored", "failed")[code]
    print("stopped" if details.status == "STOPPED" else ending)
    raise typer.Exit(code)


@app.command()
def logs(
    job: JobId,
    address: Dashboard = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Go on until it ends, and exit with its status.")
    ] = False,
) -> None:
    """Print a job's output.

    \b
    Example:
      scorer job logs scorer-run-0123456789 --follow
    """
    from ray_jobs.jobs import Cluster

    cluster = Cluster(address)
    if follow:
        cluster.details(job)  # refuses an unknown id at once, where following would be patient
        follow_job(cluster, job)
    print(cluster.logs(job), end="")


@app.command()
def stop(job: JobId, address: Dashboard = None) -> None:
    """Stop a job. Submitting it again resumes it.

    \b
    Example:
      scorer job stop scorer-run-0123456789
    """
    from ray_jobs.jobs import Cluster

    print("stopping" if Cluster(address).stop(job) else "it had already ended")
