"""How the camera moves: `coarse` for the frame loop, `exact` and `path` for what follows it."""

from siamtrack.tracking.camera_motion.coarse import CameraMotion, Thumbnail

__all__ = ["CameraMotion", "Thumbnail"]
