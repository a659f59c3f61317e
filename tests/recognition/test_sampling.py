import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from irismatch.recognition.boundaries import Ellipse
from irismatch.recognition.sampling import arcsinh, crop_around


@settings(max_examples=30)
@given(st.floats(20, 700), st.integers(300, 1100), st.integers(300, 1000))
def test_a_crops_map_leads_to_where_a_spot_lies_in_it(radius, x, y):
    image, half = np.zeros((1301, 1403), np.uint8), round(radius / 8)
    image[y - half : y + half + 1, x - half : x + half + 1] = 255
    crop, affine = crop_around(image, Ellipse(x + 3.3, y - 2.1, radius))
    spot = (np.indices(crop.shape)[::-1] * crop).sum(axis=(1, 2)) / crop.sum()
    np.testing.assert_allclose(spot, affine @ (x, y, 1), atol=0.15)
    assert not np.shares_memory(crop, image)


def test_arcsinh_agrees_with_numpys():
    values = np.float32([-1e4, -3, -1e-3, 0, 1e-6, 0.5, 1e4])
    np.testing.assert_allclose(arcsinh(values), np.arcsinh(values), rtol=1e-6, atol=1e-6)
