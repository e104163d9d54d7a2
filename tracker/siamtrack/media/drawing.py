"""Drawing results on frames."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise

import cv2
import numpy as np

from siamtrack.geometry import Box
from siamtrack.tracking.camera_motion.exact import transform
from siamtrack.tracking.result import HeatMap, Result

Colour = tuple[int, int, int]

# BGR. Bright enough for dark text, and the first few stay apart for colour-blind viewers.
PALETTE: tuple[Colour, ...] = (
    (255, 204, 46),
    (200, 120, 255),
    (32, 190, 255),
    (130, 225, 70),
    (255, 150, 170),
    (80, 130, 255),
    (80, 240, 215),
    (215, 235, 130),
    (190, 190, 255),
    (235, 235, 235),
)
INK: Colour = (24, 20, 20)
TRAIL_LENGTH = 45
NO_TRAIL = np.empty((0, 2))
MASK_OPACITY = 0.4
SHIFT = 4  # OpenCV takes sub-pixel points as fixed-point numbers


def target_colour(index: int) -> Colour:
    """The BGR colour of the target at this place in the list."""
    return PALETTE[index % len(PALETTE)]


class Annotator:
    """Draws one video's results, frame after frame, remembering each target's colour and trail."""

    def __init__(
        self, trail_length: int = TRAIL_LENGTH, colours: Mapping[str, Colour] | None = None
    ) -> None:
        """A name that `colours` lacks is coloured by the order in which the names first come."""
        self._trail_length, self._colours = trail_length, colours or {}
        self._trails: dict[str, np.ndarray] = {}

    def extend_trails(self, boxes: Mapping[str, Box | None], camera: np.ndarray | None) -> None:
        """None, or a box of NaN, ends a trail."""
        for name, box in boxes.items():
            trail = self._trails.get(name, NO_TRAIL)
            if camera is not None and np.isfinite(camera).all():
                trail = transform(camera, trail)
            trail = np.vstack([trail, box.centre if box else (np.nan, np.nan)])
            broken = np.flatnonzero(~np.isfinite(trail).all(1)).max(initial=-1)
            self._trails[name] = trail[max(broken + 1, len(trail) - self._trail_length) :]

    def draw(
        self,
        image: np.ndarray,
        results: Mapping[str, Result | None],
        camera: np.ndarray | None = None,
    ) -> np.ndarray:
        """A copy of the image with the results on it. None is a target that is not there.

        Trails move with `camera`, the homography from the last frame to this one.
        """
        image = image.copy()
        width = max(1, round(min(image.shape[:2]) / 320))
        boxes = {name: r.box if r and not r.lost else None for name, r in results.items()}
        self.extend_trails(boxes, camera)
        for number, (name, trail) in enumerate(self._trails.items()):
            result, colour = results.get(name), self._colours.get(name, target_colour(number))
            if result is None or not np.isfinite(result.box).all():
                continue
            if result.lost:
                _draw_lost(image, result.box, width)
                _draw_label(image, f"{name} lost", result.box, INK, colour, width)
                continue
            if result.mask is not None:
                _draw_mask(image, result.mask, colour)
            ends = np.linspace(0, len(trail) - 1, width + 1).round().astype(int)
            for thickness, (first, last) in enumerate(pairwise(ends), 1):
                _draw_line(image, trail[first : last + 1], colour, thickness)
            outline = _corners(result.box) if result.rotated_box is None else result.rotated_box
            _draw_line(image, outline, INK, width + 2, closed=True)
            _draw_line(image, outline, colour, width, closed=True)
            _draw_label(image, name, result.box, colour, INK, width)
        return image


def heat_colours(scores: np.ndarray) -> np.ndarray:
    """BGRA for scores from 0 to 1: clear where low, bright where high."""
    levels = (np.nan_to_num(scores).clip(0, 1) * 255).astype(np.uint8)
    return np.dstack([cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO), 70 + levels // 2])


def draw_heat_map(image: np.ndarray, heat_map: HeatMap) -> np.ndarray:
    """A copy of the image with the scores stretched over their region."""
    x, y, w, h = heat_map.region
    sx, sy = w / heat_map.scores.shape[1], h / heat_map.scores.shape[0]
    placing = np.array([[sx, 0, x + (sx - 1) / 2], [0, sy, y + (sy - 1) / 2]])
    scores = cv2.warpAffine(
        heat_map.scores.astype(np.float32),
        placing,
        (image.shape[1], image.shape[0]),
        borderMode=cv2.BORDER_REPLICATE,
    )
    left, top, right, bottom = map(round, heat_map.region.clipped(*image.shape[1::-1]).corners)
    image = image.copy()
    if right > left and bottom > top:
        under, over = image[top:bottom, left:right], heat_colours(scores[top:bottom, left:right])
        share = over[..., 3].astype(np.float32) / 255
        under[:] = cv2.blendLinear(over[..., :3], under, share, 1 - share)
    return image


def _corners(box: Box) -> np.ndarray:
    left, top, right, bottom = box.corners
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _draw_line(
    image: np.ndarray, points: object, colour: Colour, width: int, closed: bool = False
) -> None:
    fixed = ((np.asarray(points, float) - 0.5).clip(-1e5, 1e5) * (1 << SHIFT)).round()
    cv2.polylines(image, [fixed.astype(np.int32)], closed, colour, width, cv2.LINE_AA, SHIFT)


def _draw_lost(image: np.ndarray, box: Box, width: int) -> None:
    """Dashed and crossed out, so that it does not rely on colour."""
    corners = _corners(box)
    strokes = [corners[[0, 2]], corners[[1, 3]]]
    for start, end in pairwise([*corners, corners[0]]):
        dashes = int(np.clip(np.hypot(*(end - start)) / (8 + 6 * width), 2, 200))
        strokes += list(np.linspace(start, end, 2 * dashes).reshape(-1, 2, 2))
    for colour, thickness in ((INK, width + 2), (PALETTE[-1], max(1, width - 1))):
        for stroke in strokes:
            _draw_line(image, stroke, colour, thickness)


def _draw_mask(image: np.ndarray, mask: np.ndarray, colour: Colour) -> None:
    if box := Box.of_mask(mask):
        x, y, w, h = map(int, box)
        under, inside = image[y : y + h, x : x + w], mask[y : y + h, x : x + w].astype(np.uint8)
        tint = np.column_stack([np.eye(3) * (1 - MASK_OPACITY), np.multiply(colour, MASK_OPACITY)])
        cv2.copyTo(cv2.transform(under, tint), inside, under)


def _draw_label(
    image: np.ndarray, text: str, box: Box, paper: Colour, ink: Colour, width: int
) -> None:
    label = _label(text, paper, ink, 9 + 3 * width)[: image.shape[0], : image.shape[1]]
    h, w = label.shape[:2]
    top = box.y - h - width if box.y >= h + width else box.y + box.h + width
    x = round(min(max(box.x - width, 0), image.shape[1] - w))
    y = round(min(max(top, 0), image.shape[0] - h))
    image[y : y + h, x : x + w] = label


@lru_cache(maxsize=256)
def _label(text: str, paper: Colour, ink: Colour, height: int) -> np.ndarray:
    text, margin = " ".join(text.split())[:60], height // 3
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, height / 30
    (width, rise), _ = cv2.getTextSize(text, font, scale, 1)
    label = np.full((rise + 2 * margin, width + 2 * margin, 3), paper, np.uint8)
    cv2.putText(label, text, (margin, rise + margin // 2), font, scale, ink, 1, cv2.LINE_AA)
    return label
