"""From a hard mask to soft edges that follow the picture."""

import cv2
import numpy as np

from siamtrack.geometry import Box

RADIUS = 0.04  # of the mask's size: about as far as an edge may move
LARGEST_RADIUS = 16  # pixels
WORKING_RADIUS = 2  # the filter is fitted on a picture shrunk until its radius is this
NOISE = 60.0  # squared grey levels; colours that differ by less do not mark an edge
CONTRAST = 2.0  # of the filter's output, so that texture beside an edge is wholly in or out
FEATHER = 0.7  # pixels, where the picture shows no edge
BLEED = np.ones((5, 5), np.uint8)  # clear pixels that get a colour, since encoders mix neighbours


def matte(image: np.ndarray, mask: np.ndarray) -> tuple[tuple[slice, slice], np.ndarray]:
    """A window around a mask that is not empty, and its pixels as BGRA with straight alpha."""
    box = Box.of_mask(mask)
    assert box is not None
    x, y, w, h = map(int, box)
    size = np.count_nonzero(mask[y : y + h, x : x + w]) ** 0.5
    step = max(round(min(RADIUS * size, LARGEST_RADIUS) / WORKING_RADIUS), 1)
    margin = 3 * WORKING_RADIUS * step
    # On one grid of cells for every frame, so that a still edge does not shimmer.
    left, top = (max(start - margin, 0) // step * step for start in (x, y))
    right, bottom = (-(-(end + margin) // step) * step for end in (x + w, y + h))
    window = np.s_[top:bottom, left:right]
    image, hard = image[window], mask[window] * np.uint8(255)
    small = _shrunk(image, step)
    alpha = _alpha(image, hard, small, _shrunk(hard, step) / 255)
    return window, _foreground(image, alpha, small, step)


def _shrunk(image: np.ndarray, step: int) -> np.ndarray:
    size = [-(-side // step) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA).astype(np.float32)


def _mean(values: np.ndarray) -> np.ndarray:
    return cv2.blur(values, (2 * WORKING_RADIUS + 1,) * 2)


def _alpha(image: np.ndarray, hard: np.ndarray, small: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The fast guided filter (He and Sun, 2015), which fits the mask to the colours in each window.

    It would blur an edge that the colours do not explain, so there the mask is only feathered.
    """
    colour, mean = _mean(small), _mean(share)
    variance = _mean(share * share) - mean * mean
    edge = np.nonzero(variance > 1e-4)
    rows, columns = np.triu_indices(3)
    moments = np.empty((len(edge[0]), 3, 3), np.float32)
    for row, column in zip(rows, columns, strict=True):
        product = _mean(small[..., row] * small[..., column])[edge]
        moments[:, row, column] = moments[:, column, row] = product
    colour = colour[edge]
    spread = moments - colour[:, :, None] * colour[:, None] + NOISE * np.eye(3, dtype=np.float32)
    covariance = _mean(small * share[..., None])[edge] - colour * mean[edge][:, None]
    weights = np.linalg.solve(spread, covariance[..., None])[..., 0]
    model, explained = np.zeros((*share.shape, 4), np.float32), np.zeros_like(share)
    model[..., 3] = mean
    model[edge] = np.column_stack([weights, mean[edge] - (weights * colour).sum(1)])
    explained[edge] = (weights * covariance).sum(1)
    size = hard.shape[::-1]
    trust = cv2.resize((CONTRAST * _mean(explained) / (_mean(variance) + 1e-4)).clip(0, 1), size)
    *gains, fitted = (cv2.resize(plane, size) for plane in cv2.split(_mean(model)))
    for gain, channel in zip(gains, cv2.split(image), strict=True):
        fitted += np.multiply(gain, channel, out=gain)
    fitted = cv2.addWeighted(fitted, 255 * CONTRAST, fitted, 0, 127.5 * (1 - CONTRAST), dtype=0)
    return cv2.blendLinear(fitted, cv2.GaussianBlur(hard, (0, 0), FEATHER), trust, 1 - trust)


def _foreground(image: np.ndarray, alpha: np.ndarray, small: np.ndarray, step: int) -> np.ndarray:
    """Takes the old background's colour out of the edge, by blur fusion (Forte, 2021)."""
    near = cv2.dilate(alpha, BLEED)
    result = cv2.copyTo(cv2.cvtColor(image, cv2.COLOR_BGR2BGRA), near)
    rows, columns = edge = np.nonzero((near > 0) & (alpha < 255))
    cells, share = (rows // step, columns // step), _shrunk(alpha, step) / 255
    front, back = (
        _mean(small * weight[..., None])[cells] / (_mean(weight)[cells][:, None] + 1e-9)
        for weight in (share**2 + 1e-6, (1 - share) ** 2 + 1e-6)
    )
    opacity = alpha[edge][:, None] / np.float32(255)
    colours = front + opacity * (image[edge] - opacity * front - (1 - opacity) * back)
    result[rows, columns, :3] = colours.clip(0, 255).round()
    result[..., 3] = alpha
    return result
