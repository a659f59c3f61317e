import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irismatch.recognition.boundaries import Ellipse, directions, fit_ellipses
from irismatch.recognition.sampling import crop_around, resize

position, stretch = st.floats(-300, 300), st.floats(-0.08, 0.08)
ellipses = st.builds(Ellipse, position, position, st.floats(20, 200), stretch, stretch)


def distance_from(outline, points):
    offsets = points - outline.centre
    lengths = np.hypot(*offsets)
    return np.abs(outline.reach(outline.centre, offsets / lengths) - lengths).max() / outline.r


@given(ellipses, st.floats(-180, 180), st.floats(0.2, 3), st.sampled_from([-1, 1]))
def test_a_transformed_outline_passes_through_the_transformed_points(outline, angle, scale, side):
    affine = cv2.getRotationMatrix2D((10, 20), angle, scale) @ np.diag([side, 0.9, 1])
    moved = affine[:, :2] @ outline.points(directions(16)) + affine[:, 2:]
    assert distance_from(outline.transformed(affine), moved) < 1e-4


@given(ellipses)
def test_fitting_recovers_an_outline_despite_a_few_wild_points(outline):
    points = outline.points(directions(32))
    wild = points.copy()
    wild[:, 3::11] += 0.2 * outline.r
    guess = Ellipse(outline.x + 0.1 * outline.r, outline.y, outline.r)
    [fitted] = fit_ellipses(wild[None], np.full((1, 32), (0.01 * outline.r) ** -2), guess, [0.1])
    assert distance_from(fitted, points) < 0.02


@pytest.mark.parametrize("scale", [0.11, 0.25, 0.4, 0.8, 1])
def test_the_map_of_a_resized_image_follows_its_content(scale):
    image = cv2.GaussianBlur(cv2.circle(np.zeros((601, 803), np.uint8), (500, 190), 60, 255, -1), (0, 0), 8)
    small, affine = resize(image, scale)
    moments = cv2.moments(small)
    centre = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
    assert centre == pytest.approx(affine @ (500, 190, 1), abs=0.05)


@given(ellipses)
def test_a_crop_is_never_empty_even_for_an_outline_outside_the_frame(outline):
    assert crop_around(np.zeros((100, 120), np.uint8), outline)[0].size > 0
