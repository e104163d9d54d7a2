import numpy as np

from siamtrack.crops import Window
from siamtrack.heads.dsiam import DSiam, apply_transform, solve_transform

SOURCE, WANTED = np.random.default_rng(0).normal(size=(2, 1, 5, 6, 2))


def test_the_transform_is_the_ridge_solution():
    source, wanted = SOURCE[0, ..., 0], WANTED[0, ..., 0]
    shifts = np.stack([np.roll(source, shift, (0, 1)).ravel() for shift in np.ndindex(5, 6)], 1)
    ridge = 0.7 * np.mean(abs(np.fft.rfft2(source)) ** 2) * np.eye(30)
    taps = np.linalg.solve(shifts.T @ shifts + ridge, shifts.T @ wanted.ravel() + ridge[0])
    found = apply_transform(np, solve_transform(np, SOURCE, WANTED, 0.7), SOURCE)
    np.testing.assert_allclose(found[0, ..., 0].ravel(), shifts @ taps, atol=1e-9)


def test_regularisation_leads_from_an_exact_fit_to_plain_siamfc():
    for strength, expected in ((1e-9, WANTED), (1e9, SOURCE)):
        found = apply_transform(np, solve_transform(np, SOURCE, WANTED, strength), SOURCE)
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_pyramid_has_three_scales_and_a_wide_window_has_one():
    counts = [len(DSiam().windows(Window(0, 0, 1, side, side))) for side in (112, 160, 224)]
    assert counts == [3, 3, 1]
