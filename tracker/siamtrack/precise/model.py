"""Where SAM's files come from: the hub or a user's folder, and then a cache of their conversion."""

import hashlib
import io
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from siamtrack.errors import InputError
from siamtrack.files import writing

REPOSITORY = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
BYTES = 155_908_064  # of its weights
CONFIG, WEIGHTS = FILES = "config.json", "model.safetensors"
GRAPHS = "encode", "attend", "decode", "memorise"
SIDE = 448  # pixels of a crop: whole attention windows, so nothing is spent on padding
CELLS = SIDE // 16  # along a side of the coarsest features
LOGITS = SIDE // 4  # along a side of a mask
NOT_INSTALLED = "the precise mode and clicks need an extra: pip install 'siamtrack[precise]'"
_LIBRARIES = "filelock", "huggingface_hub", "onnx", "torch", "transformers"

Report = Callable[[int, int | None], None]  # bytes, and of how many


def is_installed() -> bool:
    """Whether the extra `precise` is."""
    return all(map(find_spec, _LIBRARIES))


def is_downloaded() -> bool:
    """Whether the hub's model can be used with no network."""
    return is_installed() and not _missing(location())


def location() -> Path:
    """The folder in the hub's cache that `download` fills. Named as a model, it never downloads."""
    if not is_installed():
        raise InputError(NOT_INSTALLED)
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE, f"models--{REPOSITORY.replace('/', '--')}", "snapshots", REVISION)


def check(model: Path) -> None:
    if missing := _missing(model):
        raise InputError(
            f"the model folder {model} has no {missing[0]}: it needs the files of {REPOSITORY}"
        )


def download(progress: Report | None = None) -> None:
    """Fetches and converts the hub's model, unless that is done. `progress` may raise, to stop."""
    converted(None, progress)


def converted(model: Path | None, progress: Report | None = None) -> Path:
    """The folder of ONNX graphs for the model in a folder, or for the hub's."""
    hubs = location()
    if model is None and _missing(hubs):
        _fetch(progress)
    cache = _cache_for(source := model or hubs)
    if not _is_whole(cache):
        from filelock import FileLock

        with writing(cache):
            cache.mkdir(parents=True, exist_ok=True)
            with FileLock(cache / "lock"):  # a batch's workers all start at once
                if not _is_whole(cache):
                    _convert(source, cache)
    return cache


def _missing(model: Path) -> list[str]:
    return [name for name in FILES if not (model / name).is_file()]


def _cache_for(model: Path) -> Path:
    """Its name changes with the model's files, and with how they are converted."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    check(model)
    stamps = [(s.st_size, s.st_mtime_ns) for s in ((model / name).stat() for name in FILES)]
    recipe = Path(__file__).with_name("conversion.py").read_bytes()
    key = hashlib.sha256(repr((str(model.resolve()), stamps, SIDE, recipe)).encode())
    return Path(HF_ASSETS_CACHE, "siamtrack", "sam", key.hexdigest()[:16])


def _is_whole(cache: Path) -> bool:
    return all((cache / f"{graph}.onnx").is_file() for graph in GRAPHS)


def _fetch(progress: Report | None) -> None:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import HTTPError

    try:
        # Offline, this fails at once, where a download would retry and warn for half a minute.
        get_hf_file_metadata(hf_hub_url(REPOSITORY, CONFIG, revision=REVISION))
        hf_hub_download(REPOSITORY, CONFIG, revision=REVISION, tqdm_class=_bar(lambda *_: None))
        bar = _bar(progress) if progress else None  # the hub's own shows on a terminal
        hf_hub_download(REPOSITORY, WEIGHTS, revision=REVISION, tqdm_class=bar)
    except (OSError, HTTPError) as error:
        raise InputError(
            f"cannot download {REPOSITORY} ({BYTES / 1e6:.0f} MB) from the Hugging Face hub: "
            "go online once, or name a folder that holds its files with --model"
        ) from error


def _bar(progress: Report) -> Any:
    """A tqdm class that tells `progress`, and draws nothing."""
    from tqdm import tqdm

    done = 0

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            nonlocal done
            super().update(n)
            done = max(done, int(self.n))  # the hub may keep several bars for one file
            progress(min(done, BYTES), BYTES)

    return Bar


def _convert(source: Path, cache: Path) -> None:
    """In a process of its own, so that this one never holds torch's memory or its threads."""
    command = sys.executable, "-P", "-m", "siamtrack.precise.conversion", source, cache
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        *_, reason = "it was stopped", *done.stderr.strip().splitlines()
        raise InputError(f"cannot convert the model in {source}: {reason}")
