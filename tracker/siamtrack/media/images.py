"""Reading and writing still images, under any name."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import cv2
import numpy as np

from siamtrack.errors import InputError, OutputError
from siamtrack.tracking.frames import Levels, sample_indices

if TYPE_CHECKING:  # a job on a video file has no use for Pillow, which is slow to import
    from PIL.ImageFile import ImageFile

IMAGE_SUFFIXES = (
    ".avif", ".bmp", ".jfif", ".jp2", ".jpeg", ".jpg",
    ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp",
)  # fmt: skip
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM", "GIF", "AVIF", "JPEG2000")
TIFF_SUFFIXES = (".tif", ".tiff")
HEIC_SUFFIXES = (".heic", ".heif", ".hif")
JPEG_QUALITY = 95
MOST_CHANNEL_GAIN = 8  # over the channel with the widest range
TWO_COLOURS = ((1, 0, 1), (0, 1, 0))  # magenta and green
MORE_COLOURS = ((0, 0, 1), (0, 1, 0), (1, 0, 0), (1, 1, 1), (1, 1, 0), (1, 0, 1), (0, 1, 1))

Channels = list[np.ndarray]  # of one moment: upright grey or RGB, at the depth they are stored in


class Stack(Protocol):
    """An image file's moments."""

    def __len__(self) -> int: ...

    def channels(self, moment: int) -> Channels: ...

    def moments_of_pages(self) -> list[int]: ...

    def close(self) -> None: ...


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts `2.jpg` before `10.jpg`, whatever the letter case."""
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def list_images(folder: Path, suffixes: Sequence[str] = IMAGE_SUFFIXES) -> list[Path]:
    """The folder's images in natural order, without hidden files and other strays."""
    try:
        paths = [
            path
            for path in Path(folder).iterdir()
            if path.suffix.lower() in suffixes
            and not path.name.startswith(".")
            and not path.is_dir()
        ]
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    return sorted(paths, key=lambda path: (natural_key(path.stem), path.suffix))


def heic_refusal(path: Path | str) -> InputError:
    return InputError(f"cannot read {path}: convert HEIC photos to JPEG or PNG first")


def read_image(path: Path | str) -> np.ndarray:
    """Upright BGR uint8. Alpha is dropped, leaving the colours as stored."""
    return to_bgr(read_channels(Path(path)))


def read_channels(path: Path) -> Channels:
    """The file's first moment."""
    with closing(open_stack(path)) as stack:
        return stack.channels(0)


def open_stack(path: Path) -> Stack:
    if path.suffix.lower() in TIFF_SUFFIXES and _starts_as_tiff(path):
        from siamtrack.media.tiff import TiffStack

        return TiffStack(path)
    return _Animation(path)


def clip_levels(first: Channels, length: int, read: Callable[[int], Channels]) -> list[Levels]:
    """The same for all of a clip's frames, or their brightness would jump. None for 8 bits."""
    if first[0].dtype == np.uint8:
        return []
    samples = [first]
    for index in sample_indices(length)[1:]:
        with suppress(InputError):  # it is reported when reading gets there
            samples.append(read(index))
    return _levels_of([channels for channels in samples if channels[0].dtype != np.uint8])


def _levels_of(moments: Sequence[Channels]) -> list[Levels]:
    """For each channel. A faint one is brightened only so far, since it may be mere noise."""
    levels = [Levels.of(pictures) for pictures in zip(*moments, strict=False)]
    least = max(white - black for black, white in levels) / MOST_CHANNEL_GAIN
    return [Levels(black, max(white, black + least)) for black, white in levels]


def to_bgr(channels: Channels, levels: Sequence[Levels] = ()) -> np.ndarray:
    """Deep pictures are shown by `levels`, or by their own. Several channels make a composite."""
    if channels[0].dtype != np.uint8:
        levels = levels if len(levels) == len(channels) else _levels_of([channels])
        channels = [level.apply(pixels) for level, pixels in zip(levels, channels, strict=True)]
    images = [
        cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if pixels.ndim == 2 else cv2.COLOR_RGB2BGR)
        for pixels in channels
    ]
    if len(images) == 1:
        return images[0]
    colours = np.array(TWO_COLOURS if len(images) == 2 else MORE_COLOURS, np.uint8)
    return np.max([image * colour for image, colour in zip(images, cycle(colours))], 0)


class _Animation:
    """The pictures of any file but a TIFF. Most hold one."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __len__(self) -> int:
        with _opened(self.path) as image:
            # A phone's JPEG may hold a preview or a depth map as a second picture.
            return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)

    def moments_of_pages(self) -> list[int]:
        return list(range(len(self)))

    def close(self) -> None:
        """The file is open only while it is read."""

    def channels(self, moment: int) -> Channels:
        with _opened(self.path) as image:
            image.seek(moment)
            if not moment and _may_be_deep_colour(image):
                flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
                if (bgr := cv2.imdecode(np.fromfile(self.path, np.uint8), flags)) is not None:
                    return [cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)]
            _turn_upright(image)
            if image.mode in ("RGB", "L", "F") or image.mode.startswith("I"):
                return [np.asarray(image)]
            return [np.asarray(image.convert("RGBA"))[..., :3]]


def _may_be_deep_colour(image: ImageFile) -> bool:
    """Pillow keeps only the top 8 bits of these."""
    if len(image.getbands()) == 1 or not image.tile:
        return False
    layout = image.tile[0].args
    if image.format == "PPM":
        return isinstance(layout, tuple) and isinstance(layout[-1], int) and layout[-1] > 255
    return image.format == "JPEG2000" or (image.format == "PNG" and ";16" in str(layout))


def _starts_as_tiff(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(2) in (b"II", b"MM")
    return False


def read_mask(path: Path | str) -> np.ndarray:
    """A palette's indices or grey values, 0 for the background. Each colour gets its own index."""
    with _opened(path) as image:
        _turn_upright(image)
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


def _turn_upright(image: ImageFile) -> None:
    from PIL import ImageOps

    ImageOps.exif_transpose(image, in_place=True)


@contextmanager
def _opened(path: Path | str) -> Iterator[ImageFile]:
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(path, formats=FORMATS) as image:
            yield image
    except UnidentifiedImageError:
        if Path(path).suffix.lower() in HEIC_SUFFIXES:
            raise heic_refusal(path) from None
        raise InputError(f"{path} is not an image, or is too damaged to open") from None
    except (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {path}: {reason}") from None
