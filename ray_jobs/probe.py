"""Ask a node what it has. These run where the product may not be installed, so they import none of it."""

from collections.abc import Callable

MARK = "scorer-probe:"

# Run by `python -c` on the head, with requirement names and paths as its JSON argument.
ON_HEAD = f"""
import importlib.metadata as metadata, json, os, sys
asked = json.loads(sys.argv[1])
def version(name):
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
print({MARK!r} + json.dumps(dict(
    python=sys.version_info[:2],
    versions=dict(zip(asked["names"], map(version, asked["names"]))),
    unseen=[path for path in asked["paths"] if not os.path.exists(path)],
)))
"""


def unseen_message(path: str) -> str:
    return f"the cluster cannot see {path}. Put it on s3://, or on a disk that every node mounts there"


def complaints() -> Callable[[str, list[str]], str]:
    """A function for a worker. It is nested so that Ray sends its code, not its name."""
    unseen = unseen_message("{}")

    def complaint(version: str, paths: list[str]) -> str:
        import os

        try:
            from scorer import __version__ as found
        except ImportError:
            found = "no version"
        if found != version:
            return f"a worker has {found} of scorer, not {version}. Install it there, or use `scorer submit`"
        return next((unseen.format(path) for path in paths if not os.path.exists(path)), "")

    return complaint
