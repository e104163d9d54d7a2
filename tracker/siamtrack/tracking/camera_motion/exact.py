"""Camera motion to a fraction of a pixel, with rotation, zoom and perspective.

Each frame is registered to a reference frame that is kept for as long as it stays in view, so
error builds up only when the reference is replaced, and not at all under a still camera.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from siamtrack.geometry import Box
from siamtrack.tracking.camera_motion.coarse import Thumbnail

WINDOW = 15  # pixels a side of the patch around a corner
LEAST_CORNER = 3e-3  # the smaller eigenvalue of a corner; compression artefacts stay under it
SOFT_CONTRAST = 6.0  # grey levels; stronger detail counts little more than this
GREY = 128  # no detail
MOST_RESIDUAL = 0.8  # of a patch's own contrast, for it to have been found again
TOLERANCE = 1.0  # working pixels, for a corner to agree with a motion
LEAST_CORNERS = 12  # that agree
LEAST_SPREAD = 0.04  # of the picture, for those corners to show more than one object's motion
WIDE_SPREAD = 0.25  # and for them to show perspective too
PERSPECTIVE_GAIN = 0.9  # of a similarity's error, that a homography must get under
TRIALS = 100  # of RANSAC
CONVERGED = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02  # steps, pixels
RENEW_SHARE = 0.5  # of a reference's corners; with fewer left, it is replaced
STILL = 0.15  # working pixels; less motion than this is noise
SHOTS_KEPT = 3  # earlier shots that the video may return to
MOST_CONDITION = 1e12  # of a shot's matrix, beyond which inverting it loses the fractions


class Effort(NamedTuple):
    pixels: int  # larger frames are shrunk to this
    corners: int


FINE = Effort(640 * 360, 200)
ROUGH = Effort(320 * 180, 50)  # for what is only looked at, such as a trail


class Pose(NamedTuple):
    shot: int  # frames of one shot share a scene
    to_scene: np.ndarray  # 3x3, from the frame's pixels to those of the shot's first frame
    renewed: bool = False  # the reference had to be replaced
    spread: float = 0.0  # the share of the picture between the corners that show this motion


class View:
    """One frame at the working size, and the parts of it that are not background."""

    def __init__(self, frame: np.ndarray, boxes: ArrayLike, effort: Effort) -> None:
        self.thumbnail, self._most_corners = Thumbnail(frame), effort.corners
        height, width = frame.shape[:2]
        shrink = min((effort.pixels / (width * height)) ** 0.5, 1)
        self.size = max(round(width * shrink), 1), max(round(height * shrink), 1)
        self.scale = np.divide(self.size, (width, height))
        if shrink < 0.5:  # sampling first and averaging after is far quicker than averaging all
            frame = cv2.resize(frame, (2 * self.size[0], 2 * self.size[1]))
        grey = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, self.size, interpolation=cv2.INTER_AREA).astype(np.float32)
        # Local contrast alone, so that a change of exposure does not look like motion.
        detail = cv2.GaussianBlur(grey, (5, 5), 1) - cv2.blur(grey, (WINDOW, WINDOW))
        detail /= np.abs(detail) + SOFT_CONTRAST
        self.detail = cv2.convertScaleAbs(detail, alpha=GREY - 1, beta=GREY)
        self.background = np.zeros(self.detail.shape, np.uint8)
        self.background[WINDOW:-WINDOW, WINDOW:-WINDOW] = 1
        for x, y, w, h in np.reshape(boxes, (-1, 4)) * np.tile(self.scale, 2):
            if np.isfinite(x):
                box = Box(x - WINDOW, y - WINDOW, w + 2 * WINDOW, h + 2 * WINDOW)
                left, top, right, bottom = map(round, box.clipped(*self.size).corners)
                self.background[top:bottom, left:right] = 0

    @property
    def from_frame(self) -> np.ndarray:
        """To OpenCV's coordinates at the working size, in which pixel centres are whole numbers."""
        return np.array([[self.scale[0], 0, -0.5], [0, self.scale[1], -0.5], [0, 0, 1]])

    @cached_property
    def corners(self) -> np.ndarray:
        """[n, 2], spaced so that no small, busy object holds most of them."""
        spacing = (self.detail.size / self._most_corners) ** 0.5 / 2
        found, strengths = cv2.goodFeaturesToTrackWithQuality(
            self.detail, self._most_corners, 0.01, spacing, self.background, blockSize=7
        )
        if found is None:
            return np.empty((0, 2), np.float32)
        return found.reshape(-1, 2)[strengths.ravel() > LEAST_CORNER]

    @cached_property
    def contrasts(self) -> np.ndarray:
        """Of the patch around each corner."""
        contrast = cv2.blur(
            cv2.absdiff(self.detail, np.full_like(self.detail, GREY)), (WINDOW,) * 2
        )
        return contrast[tuple(self.corners.astype(int).T[::-1])]

    def shows(self, points: np.ndarray) -> np.ndarray:
        """Whether each point is on the background. The picture's border never is."""
        x, y = np.nan_to_num(points).clip(0, np.subtract(self.size, 1)).astype(int).T
        return self.background[y, x] > 0

    def spread(self, points: np.ndarray) -> float:
        return cv2.contourArea(cv2.convexHull(points)) / self.detail.size


def transform(matrices: np.ndarray, points: ArrayLike) -> np.ndarray:
    """[..., 2] points through [..., 3, 3] homographies; NaN for those beyond the horizon."""
    points = np.asarray(points, float)
    moved = np.einsum("...ij,...j->...i", matrices[..., :2], points) + matrices[..., 2]
    return moved[..., :2] / np.where(moved[..., 2:] > 0, moved[..., 2:], np.nan)


class _Match(NamedTuple):
    matrix: np.ndarray  # from the reference to the view
    kept: float  # the share of the reference's corners that agree with it
    sure: bool  # most of the corners that were found do, across the picture
    correction: float  # how far they were from the guess, on average
    spread: float


def _register(reference: View, view: View, guess: np.ndarray) -> _Match | None:
    match = _match(reference, view, guess)
    if match and (not match.sure or match.correction > 2 * TOLERANCE):
        match = _match(reference, view, match.matrix)
    return match if match and match.sure else None


def _match(reference: View, view: View, guess: np.ndarray) -> _Match | None:
    usable = view.shows(transform(guess, reference.corners))
    if usable.sum() < LEAST_CORNERS:
        return None
    # With the guess undone, a patch only shifts, which is all that optical flow can follow.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(view.detail, guess, view.size, flags=flags, borderValue=(GREY,))
    starts = reference.corners[usable]
    ends, status, residuals = cv2.calcOpticalFlowPyrLK(
        reference.detail, warped, starts, starts.copy(), None, None, (WINDOW, WINDOW), 2, CONVERGED
    )
    # OpenCV leaves the residual of a corner that it did not find unset.
    misfit = np.where(status > 0, residuals, np.inf).ravel()
    found = misfit < MOST_RESIDUAL * reference.contrasts[usable]
    if found.sum() < LEAST_CORNERS:
        return None
    starts, ends = starts[found], transform(guess, ends[found]).astype(np.float32)
    if (matrix := _fit(starts, ends, view)) is None:
        return None
    fitted = transform(matrix, starts)
    errors = np.hypot(*(fitted - ends).T)
    near = starts[errors < 2 * TOLERANCE]  # blur moves corners about
    if len(near) < LEAST_CORNERS:
        return None
    kept, spread = (errors < TOLERANCE).sum() / len(reference.corners), view.spread(near)
    sure = 2 * len(near) > len(starts) and spread > LEAST_SPREAD
    correction = np.hypot(*(fitted - transform(guess, starts)).T).mean()
    return _Match(matrix, kept, sure, correction, spread)


def _fit(starts: np.ndarray, ends: np.ndarray, view: View) -> np.ndarray | None:
    """A similarity, unless the corners clearly show perspective: spare freedom becomes drift."""

    def cost(matrix: np.ndarray) -> float:
        return np.fmin(np.hypot(*(transform(matrix, starts) - ends).T), TOLERANCE).mean()

    similarity, _ = cv2.estimateAffinePartial2D(
        starts, ends, ransacReprojThreshold=TOLERANCE, maxIters=TRIALS
    )
    if similarity is None:
        return None
    similarity = np.vstack([similarity, (0, 0, 1)])
    homography, agree = cv2.findHomography(starts, ends, cv2.RANSAC, TOLERANCE, maxIters=TRIALS)
    if homography is None or view.spread(starts[agree.ravel() > 0]) < WIDE_SPREAD:
        return similarity
    return homography if cost(homography) < PERSPECTIVE_GAIN * cost(similarity) else similarity


class _Shot:
    """Its matrices are at the working size."""

    def __init__(self, number: int, view: View) -> None:
        self.number, self.reference, self.latest = number, view, view
        self.to_scene = self.to_latest = np.eye(3)  # from the reference
        self.step = np.eye(3)  # to the latest frame from the one before
        self.spread = 0.0

    def follow(self, view: View) -> np.ndarray | None:
        """From the view to the scene, or None if it does not show this scene."""
        steps = self._guesses(view)
        match = _register(self.reference, view, steps[0] @ self.to_latest)
        if match is None or match.kept < RENEW_SHARE:
            self.to_scene = self.to_scene @ np.linalg.inv(self.to_latest)
            self.reference, self.to_latest = self.latest, np.eye(3)
            matches = (_register(self.reference, view, step) for step in steps)
            if (match := next(filter(None, matches), None)) is None:
                return None
        self.step = match.matrix @ np.linalg.inv(self.to_latest)
        self.latest, self.to_latest, self.spread = view, match.matrix, match.spread
        to_scene = self.to_scene @ np.linalg.inv(self.to_latest)
        return to_scene if np.linalg.cond(to_scene) < MOST_CONDITION else None

    def resembles(self, view: View) -> bool:
        return view.thumbnail.shift_from(self.latest.thumbnail) is not None

    def _guesses(self, view: View) -> list[np.ndarray]:
        """The last step again, after the coarse shift if that differs from it."""
        if (shift := view.thumbnail.shift_from(self.latest.thumbnail)) is None:
            return [self.step]
        coarse, middle = np.eye(3), np.divide(view.size, 2)
        coarse[:2, 2] = view.scale * (shift.real, shift.imag)
        apart = np.hypot(*(transform(self.step, middle) - transform(coarse, middle)))
        return [self.step] if apart < WINDOW / 4 else [coarse, self.step]


class ExactMotion:
    """Give it a video's frames in order."""

    def __init__(self, effort: Effort = FINE) -> None:
        self._effort = effort
        self._shots: list[_Shot] = []  # the latest first
        self._unproven: _Shot | None = None  # begun on the last frame, which matched none of those
        self._count = 0

    def advance(self, frame: np.ndarray, boxes: ArrayLike = ()) -> Pose | None:
        """What moves by itself goes in `boxes`, as rows of x, y, w, h; NaN rows are skipped.

        None if the background has too little detail. A frame that lines up with no earlier one,
        as after a cut, begins a new shot.
        """
        view = View(frame, boxes, self._effort)
        unproven, self._unproven = self._unproven, None
        earlier = [shot for shot in self._shots[1:] if shot.resembles(view)]
        for shot in filter(None, [*self._shots[:1], *earlier, unproven]):
            reference = shot.reference
            if (to_scene := shot.follow(view)) is not None:
                self._shots = [shot, *(s for s in self._shots if s is not shot)][:SHOTS_KEPT]
                matrix = np.linalg.inv(view.from_frame) @ to_scene @ view.from_frame
                matrix /= np.cbrt(np.linalg.det(matrix))
                return Pose(shot.number, matrix, shot.reference is not reference, shot.spread)
        if len(view.corners) < LEAST_CORNERS:
            return None
        self._unproven = _Shot(self._count, view)
        self._count += 1
        return Pose(self._unproven.number, np.eye(3))

    def is_still(self, frame: np.ndarray, boxes: ArrayLike = ()) -> bool:
        """Whether the camera had come to rest, and is in the same place on this later frame."""
        if self._unproven or not self._shots:
            return False
        shot = self._shots[0]
        corners = shot.reference.corners
        if np.hypot(*(transform(shot.step, corners) - corners).T).mean() > STILL:
            return False
        match = _match(shot.reference, View(frame, boxes, self._effort), shot.to_latest)
        return bool(match and match.sure and match.kept >= RENEW_SHARE and match.correction < STILL)
