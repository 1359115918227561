"""Runs the examples of the README and docs, in order, in a folder with the data that they name.

`sh` and `python` blocks are run. A block that follows a line ending in a file name and a colon is
saved under that name. `console` blocks need a tool or a cloud that a test does not have.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from scorer.demo import buildings
from scorer.limits import Limits
from tests.ray_jobs.test_help import parse
from tests.support.cluster import cluster
from tests.support.files import blobs, png, put
from tests.support.images import EXAMPLE, images
from tests.support.sources import idd_files, lite_files, xbd_files

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?:`([\w./-]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
OTHER_TOOLS = {"make", "pip", "docker", "kubectl", "ray", "aws", "export", "crontab"}


def blocks(page):
    return BLOCK.findall(page.read_text())


@pytest.fixture(scope="module")
def workplace(tmp_path_factory, s3):
    home = tmp_path_factory.mktemp("docs")
    houses = buildings.neighbourhood(np.random.default_rng(0))
    tile, second = xbd_files([house._replace(level=4 if n == 9 else 1) for n, house in enumerate(houses)])
    roads = {
        f"{side}/a/{n}{end}.png": png(blobs(np.random.default_rng(n), 9, 9, 3) + 1)
        for n in range(2)
        for side, end in (("truth", "_mask"), ("mine", "_pred"))
    }
    for folder, files in {
        "idd": idd_files(2),
        "xbd": tile,
        "second-date": second,
        "lite": lite_files(2),
        "roads": roads,
    }.items():
        put(home / folder, files)
    subprocess.run(["scorer", "demo", "--engine=inline"], cwd=home, check=True, capture_output=True)
    s3.client.create_bucket(Bucket="challenge")
    s3.upload(home / "demo/idd-semantic/gt", "s3://challenge/gt")
    s3.upload(home / "demo/idd-semantic/submissions/wild.zip", "s3://challenge/submissions/wild.zip")
    with cluster(AWS_ENDPOINT_URL=s3.url) as running, images(entry=EXAMPLE) as names:
        yield home, {"http://127.0.0.1:8265": running.dashboard, "localhost/entry:1": names["entry"]}


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(workplace, page):
    home, stand_ins = workplace
    for name, language, text in blocks(page):
        for written, real in stand_ins.items():
            text = text.replace(written, real)
        if name:
            put(home, {name: text})
        elif language in ("sh", "python"):
            # A command that is meant to exit 1 says so in a comment.
            script = re.sub(r" +# exits 1.*", " && exit 9 || test $? = 1", text)
            command = ["bash", "-euc", script] if language == "sh" else [sys.executable, "-c", text]
            env = os.environ | {"PYTHONPATH": str(home)}
            done = subprocess.run(command, cwd=home, env=env, capture_output=True, text=True)
            assert done.returncode == 0, text + done.stdout + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_other_block_and_link_is_sound(page):
    for name, language, text in blocks(page):
        assert name or language in ("sh", "python", "console", "text"), text
        for line in text.replace("\\\n", " ").splitlines() if language == "console" else ():
            words = shlex.split(line, comments=True)
            assert words[0] in OTHER_TOOLS
            if "scorer submit" in line:
                parse(words[words.index("submit") - 1 :])
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_stated_limits_are_the_real_ones():
    stated = re.findall(r"^\| `(\w+)` \| ([\d,]+) ", (ROOT / "docs/inputs.md").read_text(), re.MULTILINE)
    assert {name: int(value.replace(",", "")) for name, value in stated} == {
        name: getattr(Limits(), name) for name in Limits.__struct_fields__
    }
