"""Reading and writing still images, under any name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from siamtrack.errors import InputError, OutputError

IMAGE_SUFFIXES = (
    ".avif", ".bmp", ".jfif", ".jp2", ".jpeg", ".jpg",
    ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp",
)  # fmt: skip
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF", "JPEG2000")
JPEG_QUALITY = 95


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `2.jpg` before `10.jpg`, whatever the letter case."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def list_images(folder: Path) -> list[Path]:
    """The folder's images in natural order, without hidden files and other strays."""
    try:
        paths = [
            path
            for path in Path(folder).iterdir()
            if path.suffix.lower() in IMAGE_SUFFIXES
            and not path.name.startswith(".")
            and not path.is_dir()
        ]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    return sorted(paths, key=lambda path: (natural_key(path.stem), path.suffix))


def read_image(path: Path | str) -> np.ndarray:
    """Upright BGR uint8. Alpha is dropped, leaving the colours as stored."""
    pixels = read_pixels(path)
    return to_bgr(pixels, white_level(pixels))


def read_pixels(path: Path | str, page: int = 0) -> np.ndarray:
    """Upright RGB uint8, or grey at the depth it is stored in."""
    with _opened(path) as image:
        image.seek(page)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode in ("RGB", "L", "F") or image.mode.startswith("I"):
            return np.asarray(image)
        return np.asarray(image.convert("RGBA"))[..., :3]


def count_pages(path: Path) -> int:
    with _opened(path) as image:
        # A phone's JPEG may hold a preview or a depth map as a second picture.
        return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)


def white_level(pixels: np.ndarray) -> float:
    """The value shown as white. Sensors store 10 or 12 bits in 16, which would look black."""
    if pixels.dtype == np.uint8:
        return 255.0
    brightest = float(np.nan_to_num(pixels, posinf=0).max())
    return next((top for top in (1, 255, 1023, 4095, 65535) if brightest <= top), brightest)


def to_bgr(pixels: np.ndarray, white: float) -> np.ndarray:
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels * (255 / white) + 0.5).clip(0, 255).astype(np.uint8)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if pixels.ndim == 2 else cv2.COLOR_RGB2BGR)


def read_mask(path: Path | str) -> np.ndarray:
    """A palette's indices or grey values, 0 for the background. Each colour gets its own index."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if len(image.getbands()) == 1:
            return np.array(image.convert("L") if image.mode == "1" else image)
        rgba = np.asarray(image.convert("RGBA"))
    colours = rgba[..., :3] @ np.array([1 << 16, 1 << 8, 1])
    opaque = rgba[..., 3] > 127
    if not opaque.all():  # painted on a clear layer, perhaps in black
        colours = (colours + 1) * opaque
    return np.searchsorted(np.union1d(colours, [0]), colours)


def check_image_name(path: Path) -> None:
    if not cv2.haveImageWriter(f"image{path.suffix}"):
        raise OutputError(f"cannot write {path}: name an image type such as .png or .jpg")


def write_image(path: Path | str, array: np.ndarray) -> None:
    """Writes grey, BGR or BGRA pixels in the format that the name's ending says."""
    path = Path(path)
    check_image_name(path)
    jpeg = path.suffix.lower() in (".jpg", ".jpeg")
    _, data = cv2.imencode(path.suffix, array, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] * jpeg)
    try:
        path.write_bytes(data.tobytes())
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from None


@contextmanager
def _opened(path: Path | str) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=FORMATS) as image:
            yield image
    except UnidentifiedImageError:
        raise InputError(f"{path} is not an image, or is too damaged to open") from None
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {reason}") from None
