import os

os.environ.setdefault("NUMBA_ENABLE_CUDASIM", "1")
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
