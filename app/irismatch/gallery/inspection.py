"""What recognition saw in an image, for a person to read."""

import base64

import numpy as np
from numpy.typing import NDArray

from irismatch.gallery.eyes import SeenEye, all_eyes
from irismatch.gallery.image_reader import ImageReader
from irismatch.imaging import Capture, encode_png
from irismatch.recognition import Extraction, Pack, Recognizer, pictures
from irismatch.schemas import Circle, Inspection, InspectRequest, Pictures


def inspect_file(recognizer: Recognizer, reader: ImageReader, request: InspectRequest) -> Inspection:
    def inspect(capture: Capture) -> list[Inspection]:
        seen = all_eyes(recognizer, capture)
        return [describe_eye(recognizer.pack, capture, eye, request.explain) for eye in seen]

    eyes = reader.read_all([request.image], inspect)[0]
    return eyes[0].model_copy(update={"eyes": eyes, "other_eye": eyes[1]}) if eyes[1:] else eyes[0]


def describe_eye(pack: Pack, capture: Capture, eye: SeenEye, explain: bool) -> Inspection:
    found = eye.found
    reasons = found.quality.reasons("enroll")
    return Inspection(
        usable=not reasons,
        searchable=not found.quality.reasons("search"),
        reasons=reasons,
        quality=found.quality.score,
        measures=found.quality.measures.by_name(),
        pupil=Circle.model_validate(found.boundaries.pupil, from_attributes=True),
        iris=Circle.model_validate(found.boundaries.iris, from_attributes=True),
        eye=eye.eye,
        spectrum=eye.spectrum,
        model=pack.model,
        pictures=_draw(capture, found) if explain else None,
    )


def data_url(picture: NDArray[np.uint8]) -> str:
    return "data:image/png;base64," + base64.b64encode(encode_png(picture)).decode()


def _draw(capture: Capture, found: Extraction) -> Pictures:
    overlay, strip = pictures.overlay(capture.image, found), pictures.strip_picture(found)
    return Pictures(overlay=data_url(overlay), strip=data_url(strip))
