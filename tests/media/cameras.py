"""A stand-in for OpenCV's camera."""

import queue

import cv2


class StandInCamera:
    """Gives the images put into it, waiting for each. None unplugs it."""

    def __init__(self, monkeypatch, *images):
        self.images = queue.Queue()
        self.settings = {}
        self.released = False
        self.show(*images)
        monkeypatch.setattr(cv2, "VideoCapture", lambda number: self)

    def show(self, *images):
        for image in images:
            self.images.put(image)

    def isOpened(self):
        return not self.images.empty()

    def set(self, key, value):
        self.settings[key] = value

    def get(self, key):
        return self.settings.get(key, 0)

    def read(self):
        image = self.images.get(timeout=30)
        self.images.task_done()
        return image is not None, image

    def release(self):
        self.released = True
