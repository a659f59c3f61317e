"""From a picture of an eye to its template."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irismatch.errors import InvalidRequest, PoorQuality, Reason
from irismatch.imaging import Capture, Eye, GreyImage, ImageSource, load, read_file
from irismatch.recognition import portable
from irismatch.recognition.boundaries import Boundaries, Floats
from irismatch.recognition.calibration import DEFAULT_FMR
from irismatch.recognition.encoding import Encoder
from irismatch.recognition.fusion import score_subject
from irismatch.recognition.measures import measure
from irismatch.recognition.normalization import unwrap
from irismatch.recognition.pack import Pack
from irismatch.recognition.quality import Purpose, Quality
from irismatch.recognition.refinement import Segmentation
from irismatch.recognition.runtime import Device, load_networks
from irismatch.recognition.sampling import crop_around
from irismatch.recognition.segmentation import LearnedSegmenter, Segmenter
from irismatch.recognition.stripes import without_stripes
from irismatch.recognition.templates import Template
from irismatch.recognition.turns import in_turn

_OTHER_SPECTRUM = Reason(
    "other_spectrum",
    "One image is in colour and the other infrared, in which the same iris may not match. "
    "Use the same kind of camera, or pass mixed=True.",
)


@dataclass(frozen=True, eq=False, repr=False)
class Extraction:
    boundaries: Boundaries
    probe: Template
    """The template as captured and as mirrored [2, ...]. It is what to compare with references."""
    quality: Quality
    strip: Floats
    crop: GreyImage
    """The iris and its surroundings, from which any pack can make a template again."""
    into_crop: Floats
    """The affine map from the image's pixels to the crop's."""
    side: Eye | None = None
    """In a frame with two eyes, the person's side, unless the frame is mirrored or upside down."""

    @property
    def template(self) -> Template:
        template: Template = self.probe[0]
        return template


class Comparison(NamedTuple):
    score: float
    threshold: float
    match: bool


class Recognizer:
    """Safe to share between threads."""

    def __init__(
        self, pack: Pack | str | Path = "default", device: Device = "auto", segmenter: Segmenter | None = None
    ) -> None:
        self.pack = pack if isinstance(pack, Pack) else Pack.load(pack)
        graphs = {name: part for name, part in self.pack.parts.items() if name.endswith(".onnx")}
        networks, self.device, self.device_note = load_networks(graphs, device)
        self.encoder = Encoder(networks["encoder.onnx"], self.pack.pipeline.encoding)
        self._segmenter = segmenter or LearnedSegmenter(
            networks["detector.onnx"], networks["refiner.onnx"], self.pack.pipeline
        )

    def extract_all(self, capture: Capture) -> list[Extraction]:
        """The one or two eyes in a capture, likeliest first. Raises NoIris."""
        found = self._segmenter.locate(capture.image)
        return [self._extract(capture, *each) for each in zip(found, _sides(found), strict=True)]

    def extract(self, capture: Capture) -> Extraction:
        """Of two eyes, the one on the capture's stated side, or else the likelier. Raises NoIris.

        The capture may still be too poor to use: see `accept`.
        """
        found = self._segmenter.locate(capture.image)
        sides = _sides(found)
        chosen = sides.index(capture.eye) if capture.eye in sides else 0
        return self._extract(capture, found[chosen], sides[chosen])

    @in_turn()
    def _extract(self, capture: Capture, found: Segmentation, side: Eye | None) -> Extraction:
        crop, into_crop = crop_around(capture.image, found.boundaries.iris)
        boundaries = found.boundaries.transformed(into_crop)
        strip = unwrap(without_stripes(crop), boundaries, self.pack.pipeline.encoding.strip_shape)
        probe, expected_score = self.encoder.encode(strip)
        limits = self.pack.manifest.quality_limits
        measures = measure(capture.image, found, crop, boundaries)
        quality = Quality(limits.percent(expected_score), measures, limits, capture.colour)
        return Extraction(found.boundaries, probe, quality, strip, crop, into_crop, side)

    def accept(self, capture: Capture, purpose: Purpose = "search") -> Extraction:
        """Like `extract`, but raises PoorQuality unless the capture is fit for `purpose`."""
        return fit_eyes([self.extract(capture)], purpose)[0]

    def compare(
        self, probe: ImageSource, reference: ImageSource, fmr: float = DEFAULT_FMR, *, mixed: bool = False
    ) -> Comparison:
        """Do two files show the same person? A stranger's matches with chance `fmr`.

        Either may hold both eyes, and the reference may be a portable template. Unless `mixed`, an infrared
        and a visible-light one raise PoorQuality.
        """
        if not 0 < fmr < 1:
            raise InvalidRequest(f"fmr must lie between 0 and 1, and is {fmr}.")
        probes, colour = self._usable(probe)
        data = reference if isinstance(reference, np.ndarray) else read_file(reference)
        if isinstance(data, bytes) and portable.is_portable(data):
            card = portable.PortableTemplate.from_bytes(data)
            irises, their_colour, tries = [card.template_for(self.pack)[None]], card.colour, portable.TRIES
        else:
            references, their_colour = self._usable(data)
            irises, tries = list(references[:, :1]), len(references)
        if colour != their_colour and not mixed:
            raise PoorQuality.because([_OTHER_SPECTRUM])
        score = score_subject(probes, irises, self.pack.calibration)
        threshold = self.pack.calibration.threshold(fmr, tries, len(probes)).value
        return Comparison(score, threshold, score >= threshold)

    def _usable(self, source: ImageSource) -> tuple[Template, bool]:
        """The probes, and whether they are in colour."""
        captures = load(source)
        probes = [eye.probe for capture in captures for eye in fit_eyes(self.extract_all(capture), "search")]
        return np.stack(probes), captures[0].colour


def fit_eyes(eyes: list[Extraction], purpose: Purpose, also: Sequence[Reason] = ()) -> list[Extraction]:
    """A frame's poor eye is left out if the other will do. Raises PoorQuality if neither will.

    The frame is `also` refused for these reasons.
    """
    fit = [eye for eye in eyes if not eye.quality.reasons(purpose)]
    if also or not fit:
        raise PoorQuality.because([*also, *([] if fit else eyes[0].quality.reasons(purpose))])
    return fit


def _sides(found: list[Segmentation]) -> list[Eye | None]:
    first, last = (each.boundaries.iris for each in (found[0], found[-1]))
    if abs(first.x - last.x) <= abs(first.y - last.y):
        return [None] * len(found)
    return ["right", "left"] if first.x < last.x else ["left", "right"]
