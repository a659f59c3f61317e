import numpy as np
import pytest

from irismatch import Recognizer
from irismatch.imaging import Capture
from irismatch.recognition import compare_templates
from irismatch.recognition.stripes import without_stripes
from irismatch.synthetic import generate_eye
from irismatch.synthetic.anatomy import clear_identity
from released import release


def striped(image, period, degrees, shape=np.asarray):
    y, x = np.indices(image.shape)
    across = y * np.cos(np.radians(degrees)) + x * np.sin(np.radians(degrees))
    return (image * (1 + 0.06 * shape(np.sin(2 * np.pi * across / period)))).clip(0, 255).astype(np.uint8)


def eye(identity, capture=0):
    return generate_eye(
        clear_identity(20 * identity), capture, (320, 240), radius=75.0, x=160.0, y=120.0
    ).image


@pytest.mark.parametrize("identity", range(8))
def test_a_crop_without_stripes_is_left_alone(identity):
    crop = generate_eye(identity, 0, (240, 240), difficulty=1, radius=80.0).image
    assert without_stripes(crop) is crop


@pytest.mark.parametrize("shape", [(1, 1), (1, 200), (9, 3), (60, 60)])
def test_any_size_of_crop_will_do(shape):
    assert without_stripes(striped(np.full(shape, 99), 4, 45)).shape == shape


@pytest.mark.parametrize(
    ("period", "degrees", "shape"), [(9, 0, np.asarray), (15, 90, np.sign), (7, 35, np.sign)]
)
def test_stripes_neither_lift_strangers_nor_hide_mates_even_on_a_format_1_pack(period, degrees, shape):
    recognizer = Recognizer(release.PACK)

    def templates(images):
        return np.stack([recognizer.extract(Capture(image)).template for image in images])

    references, clean = (templates(eye(identity, capture) for identity in range(5)) for capture in (0, 1))
    probes = templates(striped(eye(identity, 1), period, degrees, shape) for identity in range(5))
    strangers = compare_templates(probes, probes)[np.triu_indices(5, 1)]
    assert strangers.max() < recognizer.pack.calibration.score_at(1e-3)
    assert compare_templates(probes, references).trace() > 0.85 * compare_templates(clean, references).trace()
