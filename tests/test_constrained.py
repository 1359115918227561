from pathlib import Path

import pyarrow.parquet as pq

from tests.support.files import put
from tests.support.images import EXAMPLE, images
from tests.support.sources import lite_files

COPY = """
for picture in /input/*/*_image.png; do
  name=${picture#/input/}; mkdir -p /output/${name%/*}; cp $picture /output/${name%_image.png}_label.png
done
"""
HOG = "dd if=/dev/zero of=/dev/null bs=700M count=1"
WEIGHTS = "for n in $(seq 10); do dd if=/dev/zero of=/tmp/$n bs=1M count=10; done"
CONFINED = """
set -e
test "$(ls /sys/class/net)" = lo
test "$(id -u)" != 0
grep -q 'CapEff:.0*$' /proc/self/status
grep -q 'NoNewPrivs:.1' /proc/self/status
test -z "$(find /input -name '*label*')"
grep ' /input ' /proc/mounts | grep -q ' ro[, ]'
grep ' / ' /proc/mounts | grep -q ' ro[, ]'
touch /tmp/scratch
"""


def test_each_ending_is_told_apart_and_stops_no_other_image(cli, tmp_path):
    put(Path("lite"), lite_files(4))
    scripts = {
        "hog": HOG,
        "quiethog": f"{HOG}; {COPY}",  # only a child is killed, and the container exits 0
        "endless": "trap '' TERM; while true; do echo more; sleep 0.1; done",
        "crash": "echo no weights >&2; exit 3",
        "flood": "for n in $(seq 99); do dd if=/dev/zero of=/output/$n bs=1M count=1; done",
        "thief": f"ln -s {tmp_path}/lite/gtFine/val /output/val",
        "idle": "true",
        "honest": f"{CONFINED}\n{WEIGHTS}\nsleep 1\n{COPY}",
        "example": EXAMPLE,
    }
    with images(**scripts) as names:
        options = (
            "--input",
            "lite",
            "--gt",
            "lite/gtFine/val",
            "--out",
            "out",
            "--time-limit",
            5,
            "--output-limit",
            20,
        )
        ran = cli("constrained", *(f"--image={name}" for name in names.values()), *options, "--cpus", 1)
    short = {image: name for name, image in names.items()}
    board = {short[row["submission"]]: row for row in pq.read_table("out/leaderboard.parquet").to_pylist()}
    codes = {
        short[row["submission"]]: row["code"] for row in pq.read_table("out/problems.parquet").to_pylist()
    }
    assert ran.status == 1 and "no weights" in ran.out
    assert codes == {
        "hog": "out-of-memory",
        "quiethog": "out-of-memory",
        "endless": "out-of-time",
        "crash": "crashed",
        "flood": "too-much-output",
        "thief": "link-in-output",
        "idle": "missing-file",
    }
    honest = board["honest"]
    assert (honest["rank"], honest["miou"], board["example"]["rank"]) == (1, 1, 2)
    assert honest["seconds_per_image"] * 4 == honest["wall_seconds"] >= 1
    assert honest["peak_memory_mb"] is None or 100 <= honest["peak_memory_mb"] <= 512
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lite", "out"]


def test_no_engine_is_a_clear_error(cli):
    ran = cli("constrained", "--image=x", "--input=.", "--gt=.", "--out=out", "--runtime=no-such-program")
    assert ran.status == 2 and "no-such-program is not installed" in ran.err
