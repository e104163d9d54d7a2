import os

import pytest

os.environ.setdefault("NUMBA_ENABLE_CUDASIM", "1")
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def pytest_runtest_setup(item):
    """Tests marked `sam` use the network only if asked to, and then they cannot be skipped."""
    if item.get_closest_marker("sam"):
        from siamtrack.precise import model

        if not (os.environ.get("SIAMTRACK_TEST_SAM") or model.is_downloaded()):
            pytest.skip("needs SAM: set SIAMTRACK_TEST_SAM=1 to download it")
        model.download()
