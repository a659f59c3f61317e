import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from irismatch.recognition import best_pose, compare_templates
from irismatch.recognition.scoring import MAX_ROLL, OVERLAP_FLOOR, POSE_CHARGE, self_score
from irismatch.recognition.templates import features_of, make_template, mirror, quantise

seeds = st.integers(0, 2**32)


def templates(seed, count, visible=1.0):
    cells = np.random.default_rng(seed).normal(size=(count, 4, 8, 128))
    cells /= np.linalg.norm(cells, axis=1, keepdims=True)
    cells[..., round(128 * visible) :] = 0
    return quantise(cells)


@given(seeds, st.floats(0, 1))
def test_the_score_is_symmetric_and_at_most_one(seed, visible):
    some = templates(seed, 3, visible)
    scores = compare_templates(some, some)
    np.testing.assert_allclose(scores, scores.T, atol=1e-5)
    assert scores.max() <= 1


@given(seeds, st.integers(-MAX_ROLL, MAX_ROLL))
def test_a_roll_within_the_limit_costs_nothing(seed, roll):
    one = templates(seed, 1)
    assert compare_templates(np.roll(one, roll, axis=-1), one)[0, 0] == pytest.approx(
        self_score(one[0]), abs=1e-5
    )


@pytest.mark.parametrize("visible", [0, 0.25, 0.5, 1])
def test_a_perfect_mate_scores_about_the_root_of_the_visible_share(visible):
    expected = visible / np.sqrt(visible + OVERLAP_FLOOR**2)
    assert 0.9 * expected - 0.02 <= self_score(templates(0, 1, visible)[0]) <= expected


def test_strangers_score_no_higher_for_showing_little_iris():
    open_, half_closed = (
        compare_templates(templates(1, 40, visible), templates(2, 40, visible)) for visible in (1, 0.15)
    )
    assert np.quantile(half_closed, 0.99) <= np.quantile(open_, 0.99)


def test_scores_do_not_depend_on_how_many_are_asked_for_at_once():
    probes, references = templates(3, 70), templates(4, 5)
    singly = np.vstack([compare_templates(probe[None], references) for probe in probes])
    np.testing.assert_allclose(compare_templates(probes, references), singly, atol=1e-5)


def test_an_offset_that_a_camera_gives_every_iris_does_not_lift_strangers():
    first, second = (0.6 * features_of(templates(seed, 1)[0]) + 0.15 for seed in (5, 6))
    assert (first * second).sum(axis=0).mean() > 0.08
    assert compare_templates(make_template(first)[None], make_template(second)[None]) < 0.05


def test_a_blurred_template_is_discounted():
    sharp = templates(7, 1)[0]
    assert self_score(sharp[..., ::4].repeat(4, axis=-1)) < 0.7 * self_score(sharp)


@given(seeds, st.integers(-63, 64), st.booleans())
def test_any_pose_is_found_and_charged(seed, roll, mirrored):
    one = templates(seed, 1)
    probe = np.roll(mirror(one) if mirrored else one, roll, axis=-1)
    charge = POSE_CHARGE if mirrored or abs(roll) > MAX_ROLL else 0
    assert compare_templates(probe, one)[0, 0] == pytest.approx(self_score(one[0]) - charge, abs=1e-4)
    assert best_pose(probe[0], one[0]) == (pytest.approx(roll * 360 / 128), mirrored)


@pytest.mark.parametrize("harmonic", [0, 1, 2])
def test_a_slow_wave_that_stored_templates_share_does_not_lift_strangers(harmonic):
    wave = 0.3 * np.cos(harmonic * np.arange(128) * np.pi / 64 + 0.5)
    first, second = (quantise(0.4 * features_of(templates(seed, 10)) + wave) for seed in (8, 9))
    assert compare_templates(first, second).max() < 0.09


def test_a_turn_of_half_a_cell_costs_next_to_nothing():
    noise = np.random.default_rng(0).normal(size=(1, 4, 8, 256))
    fine = np.fft.irfft(np.fft.rfft(noise) * (np.arange(129) < 50))
    one, turned = (quantise(fine[..., start::2] / np.abs(fine).max()) for start in (1, 0))
    assert compare_templates(turned, one)[0, 0] > 0.98 * self_score(one[0])
    assert best_pose(turned[0], one[0]) == (pytest.approx(360 / 256), False)


def test_nothing_is_compared_with_nothing():
    assert compare_templates(templates(0, 2), templates(0, 0)).shape == (2, 0)
