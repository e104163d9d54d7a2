"""Where `siamtrack` and `python -m siamtrack` start."""

import gc
import sys

from siamtrack.cli import main as commands

# What the commands import and the library install leaves out, by import name.
LEFT_OUT = {
    "cv2": "opencv-python-headless",
    "matplotlib": "matplotlib",
    "PyQt6": "PyQt6",
    "tifffile": "tifffile imagecodecs",
}


def main() -> None:
    try:
        commands.main()
    except ModuleNotFoundError as error:
        if not (package := LEFT_OUT.get((error.name or "").partition(".")[0])):
            raise
        sys.exit(f"siamtrack: this command needs a package that is missing: pip install {package}")
    finally:
        gc.freeze()  # or Python scans every object once more as it exits


if __name__ == "__main__":
    main()
