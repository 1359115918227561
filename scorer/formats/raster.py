"""What a mask file holds, whatever its format, and the checks that all formats share."""

import math
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from scorer.arrays import Array, Size
from scorer.limits import Limits
from scorer.masks.runs import RunMap, as_whole_numbers, find_runs
from scorer.problems import Refusal, refusal

NODATA = -(2**31)  # stands for a nodata value that is no 32-bit integer, such as NaN
BYTES_PER_PIXEL = 4  # that the limit on pixels allows for


class Place(NamedTuple):
    """Where a GeoTIFF lies."""

    corners: tuple[float, float, float, float]  # x and y of the outer corners of its first and last pixels
    epsg: int | None


class Raster(Struct, gc=False):
    runs: RunMap  # grey levels, palette indices, or R + 256 G + 65536 B; never alpha
    is_rgb: bool = False
    palette: bytes = b""  # empty unless the values are its indices
    bits: int = 8
    alpha: Array | None = None  # of each run, unless it is the same everywhere
    nodata: int | None = None
    place: Place | None = None

    @classmethod
    def of_channels(cls, runs: RunMap, channels: int, palette: bytes = b"", bits: int = 8) -> Raster:
        """Each value holds a byte for each channel. With two or four, the last is alpha."""
        alpha = None
        if channels in (2, 4):
            shift = 8 * (channels - 1)
            alpha, runs = (runs.values >> shift) & 255, runs.with_values(runs.values & ((1 << shift) - 1))
            alpha = alpha if alpha.min() < alpha.max() else None
        return cls(runs, channels > 2, palette, bits, alpha)

    @classmethod
    def of_pixels(
        cls, pixels: Array, limits: Limits, palette: bytes = b"", nodata: float | None = None
    ) -> Raster:
        """Of shape (H, W), or (H, W, channels) for bytes."""
        runs = find_runs(pixels, limits.runs)
        limits.enforce("runs", len(runs.ends), "runs of equal pixels or more")
        if nodata is not None and pixels.dtype.kind == "f":
            with np.errstate(over="ignore"):
                is_nodata = np.isnan(runs.values) if math.isnan(nodata) else runs.values == nodata
            if not (abs(nodata) < 2**31 and nodata.is_integer()):
                runs = runs.with_values(np.where(is_nodata, NODATA, runs.values.astype(float)))
                nodata = NODATA
        try:
            runs = as_whole_numbers(runs)
        except ValueError as error:
            raise refusal("not-labels", str(error)) from None
        channels, bits = pixels.shape[2] if pixels.ndim == 3 else 1, 1 if pixels.dtype == bool else 8
        raster = cls.of_channels(runs, channels, palette, bits)
        if nodata is not None and channels == 1 and float(nodata).is_integer():
            raster.nodata = int(nodata)
        return raster


def check_size(width: int, height: int, limits: Limits, size: Size | None) -> None:
    if width * height > limits.pixels:
        limits.enforce("pixels", width * height, f"pixels ({width}x{height})")
    if size is not None and (width, height) != size:
        message = f"is {width}x{height}, but must be {size[0]}x{size[1]}. Save it at that size"
        raise refusal("wrong-size", message + " (resize labels by nearest neighbour only)")


def check_array(shape: tuple[int, ...], dtype: np.dtype, limits: Limits, size: Size | None) -> None:
    """Before an array's memory is spent."""
    is_picture = len(shape) == 3 and shape[2] in (3, 4) and dtype == np.uint8
    if (
        dtype.kind not in "biuf"
        or dtype.itemsize > 8
        or not (len(shape) == 2 or is_picture)
        or min(shape) < 1
    ):
        message = (
            f"holds {dtype} of shape {shape}, but must hold one class id for each pixel. "
            "If these are scores for each class, save their argmax"
        )
        raise refusal("not-labels", message)
    check_size(shape[1], shape[0], limits, size)
    weight = math.prod(shape) * dtype.itemsize // BYTES_PER_PIXEL
    limits.enforce("pixels", weight, f"pixels, counting every {BYTES_PER_PIXEL} bytes as one")


def damaged(kind: str, why: object) -> Refusal:
    return refusal("damaged-file", f"is a damaged {kind}: {why}. Save or upload it again")
