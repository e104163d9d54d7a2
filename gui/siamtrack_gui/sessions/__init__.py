"""An open video or camera: the window's side, and the worker thread's."""
