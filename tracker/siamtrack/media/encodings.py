"""The container, codecs and options that a video's name stands for."""

from pathlib import Path
from typing import NamedTuple

from siamtrack.errors import OutputError
from siamtrack.media.quality import check_quality

# Written as short fragments, each playable as soon as it is on disk, then indexed on closing.
MP4_OPTIONS = {
    "movflags": "hybrid_fragmented+delay_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
MATROSKA_OPTIONS = {"cluster_time_limit": "500", "flush_packets": "1"}
CONTAINERS = {
    ".mp4": ("mp4", MP4_OPTIONS),
    ".m4v": ("mp4", MP4_OPTIONS),
    ".mov": ("mov", MP4_OPTIONS),
    ".mkv": ("matroska", MATROSKA_OPTIONS),
    ".webm": ("webm", MATROSKA_OPTIONS),
}
ALPHA_SUFFIXES = (".mov", ".webm")
# No frame is held back for B-frames or look-ahead, which saves memory.
H264_OPTIONS = {"preset": "superfast", "tune": "zerolatency", "g": "60"}
# Predicted pictures round up. x264 would leave such small errors, and the video would brighten.
# Whole macroblocks pay for the time that this takes, at 2% more bytes.
H264_OPTIONS["x264-params"] = "no-dct-decimate=1:deadzone-inter=14:partitions=none"
VP9_OPTIONS = {"deadline": "realtime", "cpu-used": "6", "lag-in-frames": "0", "row-mt": "1"}
VP9_OPTIONS |= {"g": "60", "b": "0"}  # with no bit rate, the quality is constant
PRORES_OPTIONS = {"profile": "4444", "vendor": "apl0", "flags": "+qscale"}
QUANTISER_SCALE = 118  # FFmpeg's FF_QP2LAMBDA


class Encoding(NamedTuple):
    codec: str
    layout: str  # FFmpeg's pixel format
    options: dict[str, str]
    sound: str = "aac"


def encoding_of(path: Path, quality: str, alpha: bool) -> Encoding:
    level, suffix = check_quality(quality), path.suffix.lower()
    if suffix not in (suffixes := ALPHA_SUFFIXES if alpha else CONTAINERS):
        raise OutputError(f"cannot write {path}: a video's name must end in {', '.join(suffixes)}")
    if suffix == ".webm":
        layout = "yuva420p" if alpha else "yuv420p"
        return Encoding("libvpx-vp9", layout, VP9_OPTIONS | {"crf": str(level.vp9)}, "libopus")
    if alpha:
        quantiser = {"global_quality": str(level.prores * QUANTISER_SCALE)}
        return Encoding("prores_ks", "yuva444p10le", PRORES_OPTIONS | quantiser)
    return Encoding("libx264", "yuv420p", H264_OPTIONS | {"crf": str(level.h264)})


def is_png_folder(path: Path) -> bool:
    named_as_file = path.suffix.lower() in CONTAINERS or str(path) == "-"
    return not named_as_file and (not path.suffix or path.is_dir())


def holds_alpha(path: Path) -> bool:
    return path.suffix.lower() in ALPHA_SUFFIXES or is_png_folder(path)


def check_video_name(path: Path) -> None:
    if not (path.suffix.lower() in CONTAINERS or is_png_folder(path)):
        raise OutputError(
            f"cannot write {path}: a video's name must end in {', '.join(CONTAINERS)}, "
            "or have no ending for a folder of PNGs"
        )
