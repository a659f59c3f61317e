"""Measures of a capture, after ISO/IEC 29794-6."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

import cv2
import numpy as np

from irismatch.imaging import GreyImage
from irismatch.recognition.boundaries import Boundaries, Ellipse, Floats
from irismatch.recognition.refinement import Segmentation
from irismatch.recognition.sampling import median, sample_at

_NAMES = (
    *("usable_area", "iris_radius", "sharpness", "iris_pupil_contrast", "iris_sclera_contrast", "dilation"),
    *("concentricity", "margin", "brightness", "noise", "blockiness"),
)
_SIDEWAYS = np.radians([0, 8, 16, 24, 156, 164, 172, 180])
_BETWEEN_LIDS = np.array([np.cos(_SIDEWAYS), np.sin(_SIDEWAYS)])
_PATCH, _BLOCK = 65, 8
_SECOND_DIFFERENCE = np.array([1, -2, 1], np.float32)

# Each arc lies at so much of the pupil's outline, the iris's outline and a circle of the iris's radius.
_ARCS = np.array(
    [(1 - part, part, 0) for part in (0.1, 0.3, 0.5, 0.7, 0.9)]
    + [(1, 0, 0.02 * step) for step in range(-6, 7)]
    + [(0.75, 0, 0), (1.25, 0, 0), (0, 0.85, 0), (0, 1.15, 0)]
)
_ACROSS_IRIS, _ACROSS_PUPILS_EDGE, _BESIDE_PUPILS_EDGE, _BESIDE_LIMBUS = np.s_[:5, 5:18, 18:20, 20:]
_FROM_IRIS_CENTRE = _ARCS[:, 1] / _ARCS[:, :2].sum(axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class Measures:
    """A fit capture's are seldom read, so the costly ones are worked out on demand."""

    usable_area: float
    """The share of the iris that the lids and the frame leave visible."""
    iris_radius: float
    """In pixels."""
    dilation: float
    """The pupil's radius over the iris's."""
    concentricity: float
    """1 when the two centres coincide, less by their distance in iris radii."""
    margin: float
    """From the iris to the nearest edge of the frame, in iris radii. Negative when it is cut off."""
    _crop: GreyImage
    _in_crop: Boundaries
    _patch: Floats

    @cached_property
    def _arcs(self) -> Floats:
        return _arcs_of(self._crop, self._in_crop.pupil, self._in_crop.iris)

    @property
    def sharpness(self) -> float:
        """The share of the step at the pupil's edge that is taken within 0.04 iris radii."""
        # The pupil's edge is strong in every eye. In a faint iris's pattern, noise would pass for detail.
        profiles = self._arcs[_ACROSS_PUPILS_EDGE]
        return float(median((profiles[2:] - profiles[:-2]).max(axis=0) / (np.ptp(profiles, axis=0) + 1e-6)))

    @property
    def iris_pupil_contrast(self) -> float:
        return _contrast(self._arcs[_BESIDE_PUPILS_EDGE])

    @property
    def iris_sclera_contrast(self) -> float:
        return _contrast(self._arcs[_BESIDE_LIMBUS])

    @property
    def brightness(self) -> float:
        """The iris's median grey level."""
        return float(median(self._arcs[_ACROSS_IRIS]))

    @property
    def noise(self) -> float:
        """The deviation of the grain from pixel to pixel, over the brightness."""
        return _grain(self._patch) / (self.brightness + 1)

    @property
    def blockiness(self) -> float:
        """How many times larger the steps are at the edges of JPEG's blocks than inside them."""
        return _blockiness(self._patch)

    def by_name(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in _NAMES}


def measure(image: GreyImage, segmentation: Segmentation, crop: GreyImage, in_crop: Boundaries) -> Measures:
    pupil, iris = segmentation.boundaries.pupil, segmentation.boundaries.iris
    height, width = image.shape
    return Measures(
        usable_area=segmentation.usable_area,
        iris_radius=iris.r,
        dilation=pupil.r / iris.r,
        concentricity=1 - math.hypot(pupil.x - iris.x, pupil.y - iris.y) / iris.r,
        margin=min(iris.x, iris.y, width - 1 - iris.x, height - 1 - iris.y) / iris.r - 1,
        _crop=crop,
        _in_crop=in_crop,
        _patch=_patch_of(image, iris),
    )


def _arcs_of(image: GreyImage, pupil: Ellipse, iris: Ellipse) -> Floats:
    """Grey levels [arcs, directions], where lids seldom reach."""
    outlines = np.array([pupil.shape, iris.shape, ((iris.r, 0), (0, iris.r))]) @ _BETWEEN_LIDS
    centres = pupil.centre + (iris.centre - pupil.centre) * _FROM_IRIS_CENTRE
    return sample_at(image, (centres[..., None] + _ARCS @ outlines.swapaxes(0, 1)).astype(np.float32))


def _contrast(arcs: Floats) -> float:
    """Michelson's, from 0 to 1."""
    inside, outside = (float(median(arc)) for arc in arcs)
    return max((outside - inside) / (outside + inside + 1e-6), 0)


def _patch_of(image: GreyImage, iris: Ellipse) -> Floats:
    """Untouched pixels from the iris's lower half."""
    wanted = zip((iris.x, iris.y + 0.5 * iris.r), image.shape[::-1], strict=True)
    centre = [round(min(max(place, 0), size - 1)) for place, size in wanted]
    return np.asarray(cv2.getRectSubPix(image, (_PATCH, _PATCH), centre, patchType=cv2.CV_32F))


def _grain(patch: Floats) -> float:
    # After Immerkaer: this filter cancels smooth structure, and multiplies white noise's deviation by six.
    residue = cv2.sepFilter2D(patch, -1, _SECOND_DIFFERENCE, _SECOND_DIFFERENCE)[1:-1:2, 1:-1:2]
    return float(median(np.abs(residue))) / (6 * 0.6745)


def _blockiness(patch: Floats) -> float:
    # Steps are capped, so that the edge of a pupil or a glint does not pass for a block's.
    sides = np.array([patch.T, patch])
    steps = (
        np.minimum(np.abs(sides[:, 1:] - sides[:, :-1]), 6).sum(axis=2).reshape(2, -1, _BLOCK).mean(axis=1)
    )
    across, down = ((max(each) + 0.1) / (fmean(each) + 0.1) for each in (steps / _PATCH).tolist())
    return float(across + down) / 2
