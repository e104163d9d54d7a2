"""The painted parts of the demo clip. A sprite is a BGRA square, premultiplied, facing right."""

import math

import cv2
import numpy as np

Colour = tuple[int, int, int]
Spots = tuple[tuple[float, float, float], ...]  # x, y and radius in body lengths, then mirrored

SEVEN_SPOTS: Spots = (
    (0.17, 0, 0.075),
    (0.06, 0.26, 0.06),
    (-0.09, 0.12, 0.078),
    (-0.29, 0.2, 0.06),
)
FOUR_SPOTS: Spots = ((0.04, 0.19, 0.075), (-0.25, 0.16, 0.065))
BODY_WIDTH = 0.8
CANVAS = 384  # sprites are painted at this size, then scaled
BLACK = (22, 18, 20, 255)
FALLEN_COLOURS = ((70, 150, 110), (60, 160, 150), (66, 128, 84), (84, 168, 128))


def deck(size: tuple[int, int], unit: float, random: np.random.Generator) -> np.ndarray:
    """Weathered planks with nails, and a few fallen leaves around the edge."""
    width, height = size
    plank = max(4, round(unit * 1.45))
    shade = np.empty((height, width), np.float32)
    for top in range(0, height, plank):
        rings = _noise((width, plank), (4, 4), random) * 5 + np.linspace(0, 30, plank)[:, None]
        board = 0.03 * np.sin(rings * 1.7) + 0.03 * _noise((width, plank), (24, 60), random)
        board += random.uniform(0.9, 1.04) + 0.03 * _noise((width, plank), (8, 3), random)
        gap, joint = max(1, plank // 28), int(random.uniform(0.1, 0.9) * width)
        board[:gap] = board[:, joint : joint + gap] = 0.42
        board[gap : 2 * gap] *= 1.08
        for x, y in ((-0.15, 0.3), (-0.15, 0.72), (0.17, 0.3), (0.17, 0.72)):
            cv2.circle(board, (round(joint + x * plank), round(y * plank)), gap, 0.5, -1)
        shade[top : top + plank] = board[: height - top]
    ys, xs = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    shade = cv2.GaussianBlur(shade, (0, 0), 0.7) * (1.04 - 0.1 * (xs**2 + ys**2)).astype(np.float32)
    image = cv2.merge([cv2.convertScaleAbs(shade, alpha=level) for level in (164, 194, 216)])
    for index, place in enumerate(
        ((0.05, 0.1), (0.1, 0.93), (0.94, 0.1), (0.9, 0.94), (0.56, 1), (0.02, 0.82))
    ):
        fallen = leaf(unit * random.uniform(1.5, 2.2), FALLEN_COLOURS[index % 4], random)
        lay(image, fallen, np.multiply(place, size), random.uniform(0, 360), unit / 16)
    return image


def ladybird(length: float, colour: Colour, spots: Spots) -> np.ndarray:
    span = 1.3  # body lengths, with the legs
    sprite = np.zeros((CANVAS, CANVAS, 4), np.uint8)

    def at(x: float, y: float) -> tuple[int, int]:
        return round(CANVAS * (0.5 + x / span)), round(CANVAS * (0.5 + y / span))

    def oval(x: float, y: float, a: float, b: float, fill: tuple[int, ...]) -> None:
        axes = round(CANVAS * a / span), round(CANVAS * b / span)
        cv2.ellipse(sprite, at(x, y), axes, 0, 0, 360, fill, -1)

    limbs = (
        ((0.15, 0.2), (0.24, 0.39), (0.34, 0.43)),
        ((0, 0.2), (-0.01, 0.45), (-0.08, 0.5)),
        ((-0.15, 0.2), (-0.29, 0.4), (-0.4, 0.42)),
        ((0.45, 0.05), (0.54, 0.1), (0.57, 0.17)),
    )
    for side in (-1, 1):
        lines = [np.array([at(x, side * y) for x, y in limb]) for limb in limbs]
        cv2.polylines(sprite, lines, False, BLACK, 7)
    oval(-0.07, 0, 0.43, BODY_WIDTH / 2, (*colour, 255))
    oval(0.3, 0, 0.115, 0.235, BLACK)
    oval(0.41, 0, 0.09, 0.13, BLACK)
    cv2.line(sprite, at(-0.49, 0), at(0.2, 0), BLACK, 4)
    for side in (-1, 1):
        for x, y, radius in spots:
            oval(x, side * y, radius, radius, BLACK)
        oval(0.335, side * 0.15, 0.04, 0.05, (232, 238, 240, 255))
        oval(0.455, side * 0.055, 0.017, 0.022, (232, 238, 240, 255))
    y, x = (np.mgrid[:CANVAS, :CANVAS] / CANVAS - 0.5) * span
    dome = (1.1 - 2.4 * ((x + 0.05) ** 2 + y**2)).clip(0.55)
    gleam = 150 * np.exp(-(((x + 0.03) / 0.15) ** 2) - ((y + 0.19) / 0.06) ** 2)
    sprite[..., :3] = (sprite[..., :3] * dome[..., None] + gleam[..., None]).clip(0, 255)
    return _scaled(sprite, length * span)


def leaf(length: float, colour: Colour, random: np.random.Generator) -> np.ndarray:
    y, x = np.mgrid[:CANVAS, :CANVAS].astype(np.float32) / CANVAS - 0.5
    y += 0.14 * x**2
    along = ((x + 0.38) / 0.86).clip(0, 1)
    ribs = (x - 0.9 * np.abs(y)) * 9 % 1
    edge = 0.29 * np.sin(np.pi * along**0.78).clip(0) ** 0.85 * (1 + 0.03 * (x * 34 % 1))
    midrib = (np.abs(y) < 0.008 * (1.1 - along)) & (np.abs(x) < 0.48)
    light = 0.86 + 0.16 * ribs + 0.12 * (y < 0) - 0.45 * np.abs(y)
    light += 0.025 * _noise((CANVAS, CANVAS), (40, 40), random)
    light[midrib | (ribs < 0.05)] = 1.35
    sprite = np.dstack([light[..., None] * colour, np.full_like(light, 255)]).clip(0, 255)
    return _scaled(sprite.astype(np.uint8) * ((np.abs(y) < edge) | midrib)[..., None], length)


def lay(
    image: np.ndarray, sprite: np.ndarray, place: np.ndarray, heading: float, lift: float
) -> np.ndarray:
    """Paints the sprite and its shadow, centred on `place`. Returns the pixels that it covers."""
    covered = np.zeros(image.shape[:2], bool)
    reach = len(sprite) / 2 + 3 * lift
    left, top = (max(0, math.floor(value - reach)) for value in place)
    window = np.s_[top : math.ceil(place[1] + reach), left : math.ceil(place[0] + reach)]
    under = image[window]
    middle = (len(sprite) - 1) / 2
    placing = cv2.getRotationMatrix2D((middle, middle), -heading, 1)
    placing[:, 2] += place - 0.5 - middle - (left, top)
    over = cv2.warpAffine(sprite, placing, under.shape[1::-1])
    placing[:, 2] += np.array([0.7, 1]) * lift
    shadow = cv2.warpAffine(sprite[..., 3], placing, under.shape[1::-1])
    shadow = cv2.blur(shadow, (round(lift) * 2 + 1,) * 2)
    kept = cv2.multiply(255 - shadow // 2, 255 - over[..., 3], scale=1 / 255)
    dimmed = cv2.multiply(under, cv2.merge([kept] * 3), scale=1 / 255)
    under[:] = cv2.add(dimmed, cv2.cvtColor(over, cv2.COLOR_BGRA2BGR))
    covered[window] = over[..., 3] > 127
    return covered


def _noise(
    size: tuple[int, int], cells: tuple[int, int], random: np.random.Generator
) -> np.ndarray:
    coarse = random.standard_normal(cells[::-1], np.float32)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def _scaled(sprite: np.ndarray, side: float) -> np.ndarray:
    shrinking = side < CANVAS
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(sprite, (max(2, round(side)),) * 2, interpolation=method)
