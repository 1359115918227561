import itertools
import json
import random
from collections import defaultdict

import numpy as np
import pytest

import scorer
from tests.support.files import TOML, blobs, codes, png, put, read_files, tar_of, zip_of

SAMPLES = 400


def side(seed, count=SAMPLES):
    rng = np.random.default_rng(seed)
    return {f"{n:03d} [é]+%.png": png(blobs(rng, 60, 80, 3, 0.3)) for n in range(count)}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    root = put(tmp_path_factory.mktemp("s3"), {"own.toml": TOML})
    for name, seed, count in ("gt", 0, SAMPLES), ("pred", 1, SAMPLES), ("few", 0, 12):
        put(root / name, side(seed, count))
    return root


def score(home, pred, truth="gt", **options):
    return scorer.score(home / "own.toml", home / truth, pred, **options)


def test_everything_may_lie_in_a_bucket(cli, drawn, s3, proxy):
    bucket, local = s3.new_bucket(), drawn / "idd-semantic"
    s3.upload(local / "gt", f"{bucket}/gt")
    s3.upload(local / "submissions/careful", f"{bucket}/in/folder")
    s3.upload(local / "submissions/wild.zip", f"{bucket}/in/packed.zip")
    s3.put(f"{bucket}/in/torn.zip", (local / "submissions/wild.zip").read_bytes()[:-100])
    ran = cli(
        "run",
        "idd-semantic",
        "--gt",
        f"{bucket}/gt/",
        "--submissions",
        f"{bucket}/in",
        "--out",
        f"{bucket}/out",
    )
    board = json.loads(s3.get(f"{bucket}/out/leaderboard.json"))
    assert ran.status == 1 and "torn.zip: is not a readable zip" in ran.out
    assert [(row["submission"], row["status"]) for row in board] == [
        ("folder", "scored"),
        ("packed", "scored"),
        ("torn", "invalid"),
    ]
    expected = scorer.score(
        "idd-semantic", local / "gt", [local / "submissions/careful", local / "submissions/wild.zip"]
    )
    assert [row["miou"] for row in board[:2]] == expected.leaderboard["miou"].to_pylist()
    assert cli("report", f"{bucket}/out").status == 0


@pytest.mark.parametrize("form", ["ordered.zip", "shuffled.zip", "packed.tar.gz"])
def test_an_archive_is_read_about_once_in_few_requests(home, s3, proxy, form, tmp_path):
    files, bucket = list(read_files(home / "pred").items()), s3.new_bucket()
    if form != "ordered.zip":
        random.Random(0).shuffle(files)
    archive = (tar_of if "tar" in form else zip_of)(dict(files))
    s3.put(f"{bucket}/{form}", archive)
    results = score(home, f"{bucket}/{form}", shard_size=100, out=tmp_path)
    assert results.entries[0].figures() == score(home, home / "pred").entries[0].figures()
    assert len(proxy.seen) <= 15
    assert sum(seen.size for seen in proxy.seen) < 1.2 * len(archive)
    proxy.seen.clear()
    score(home, f"{bucket}/{form}", out=tmp_path)
    assert [seen.method for seen in proxy.seen] == ["HEAD", "HEAD"]


def test_loose_objects_cost_one_request_each(home, s3, proxy):
    bucket = s3.new_bucket()
    s3.upload(home / "few", f"{bucket}/pred")
    assert score(home, f"{bucket}/pred", "few", report=False).entries[0].figures()["miou"] == 1
    assert [seen.method for seen in proxy.about(".png")] == ["GET"] * 12


@pytest.mark.parametrize("fault", [500, 503, "drop", "cut"])
def test_passing_faults_change_nothing(home, s3, proxy, fault):
    bucket, tries = s3.new_bucket(), defaultdict(itertools.count)
    s3.upload(home / "few", f"{bucket}/gt")
    s3.put(f"{bucket}/in/a.zip", zip_of(side(1, 12)))
    proxy.fault = lambda method, path: fault if next(tries[method, path]) < 2 else None
    results = scorer.score(home / "own.toml", f"{bucket}/gt", submissions=f"{bucket}/in", out=f"{bucket}/out")
    assert proxy.injected > 10
    assert results.entries[0].figures() == score(home, home / "pred", "few").entries[0].figures()


@pytest.mark.parametrize(("fault", "where"), [(500, "/b/005"), (403, "/b/005"), (503, "prefix=in%2Fb")])
def test_lasting_faults_are_ours_and_the_next_run_mends_them(home, s3, proxy, tmp_path, fault, where):
    bucket = s3.new_bucket()
    s3.upload(home / "few", f"{bucket}/in/b")
    proxy.fault = lambda method, path: fault if where in path.replace("prefix=in/", "prefix=in%2F") else None
    fine, hit = score(home, [home / "few", f"{bucket}/in/b"], "few", out=tmp_path).entries
    assert (fine.status, hit.status, codes(hit)) == ("scored", "failed", ["storage"])
    proxy.fault = lambda method, path: None
    assert score(home, [home / "few", f"{bucket}/in/b"], "few", out=tmp_path).all_scored
    assert json.loads((tmp_path / "run.json").read_text())["tallied"] <= (7 if "005" in where else 12)


def test_an_archive_replaced_in_mid_run_is_scored_as_it_ends_up(home, s3, proxy):
    bucket, reads = s3.new_bucket(), itertools.count()
    s3.put(f"{bucket}/a.zip", zip_of(side(1, 12)))

    def replace_it(method, path):
        if method == "GET" and next(reads) == 6:
            s3.put(f"{bucket}/a.zip", zip_of(side(0, 12)))

    proxy.fault = replace_it
    assert score(home, f"{bucket}/a.zip", "few", shard_size=1).entries[0].figures()["miou"] == 1


def test_a_missing_bucket_stops_the_run_with_its_name(cli, home, proxy):
    ran = cli(
        "run",
        home / "own.toml",
        "--gt",
        home / "few",
        "--pred",
        home / "few",
        "--out",
        "s3://no-such-bucket/out",
    )
    assert ran.status == 2 and "s3://no-such-bucket/out" in ran.err and "NoSuchBucket" in ran.err


def test_a_password_in_a_uri_is_refused_and_not_shown(cli, home):
    ran = cli("run", "xview2", "--gt", "s3://key:hunter2@bucket/gt", "--pred", home, "--out", "out")
    assert ran.status == 2 and "hunter2" not in ran.said
