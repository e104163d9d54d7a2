import subprocess
import sys
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import av
import cv2
import pytest

from siamtrack.errors import InputError
from siamtrack.media import stream
from siamtrack.media.sources import open_source
from siamtrack.media.stream import safe_name
from tests.media.cameras import StandInCamera
from tests.media.clips import SIZE, number_of, numbered, write_clip

PASSWORD = "hunter2"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves a clip on this machine, in the manner that the path names."""
    monkeypatch.delenv("http_proxy", raising=False)
    clip = write_clip(tmp_path / "a.ts", 100).read_bytes()
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            manner = self.path.split("?")[0]
            if manner == "/refuse":
                return self.send_error(403)
            if manner == "/mjpeg":
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
                self.end_headers()
                jpeg = cv2.imencode(".jpg", numbered(7))[1].tobytes()
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                self.wfile.write((head % len(jpeg) + jpeg + b"\r\n") * 40)
                return finished.wait()
            if manner != "/silent":
                self.send_response(200)
                if manner in ("/file", "/cut"):
                    self.send_header("Content-Length", str(len(clip)))
                self.end_headers()
                self.wfile.write(clip[: len(clip) * 2 // 3] if manner == "/cut" else clip)
            return finished.wait() if manner in ("/silent", "/stall") else None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,)).start()
        yield f"http://admin:{PASSWORD}@127.0.0.1:{http.server_port}/{{}}?pwd={PASSWORD}".format
        finished.set()
        http.shutdown()


def test_a_slow_reader_gets_the_newest_frame_then_hears_of_the_unplugging(monkeypatch):
    camera = StandInCamera(monkeypatch, numbered(0))
    with open_source("0", fps=500) as source:
        assert (source.live, source.length, source.path) == (True, None, None)
        frames = source.frames()
        assert number_of(next(frames).image) == 0
        camera.show(*map(numbered, range(1, 21)), None)
        camera.images.join()
        frame = next(frames)
        assert (frame.index, number_of(frame.image)) == (1, 20)
        assert frame.time > 0
        with pytest.raises(InputError, match=r"camera 0 .* unplugged"):
            next(frames)
    assert camera.released


def test_size_and_rate_are_asked_of_the_camera(monkeypatch, caplog):
    camera = StandInCamera(monkeypatch, numbered(0), None)
    with open_source("1", size=(1280, 720), fps=60) as source:
        assert (source.size, source.fps) == (SIZE, 60)
        with pytest.raises(InputError, match="backward"):
            source.frames_backward(0)
    assert camera.settings[cv2.CAP_PROP_FRAME_WIDTH] == 1280
    assert "no 1280x720 mode" in caplog.text


def test_a_camera_that_hangs_times_out(monkeypatch):
    camera = StandInCamera(monkeypatch, numbered(0))
    with open_source("0", timeout=0.05) as source:
        with pytest.raises(InputError, match=r"no frame for 0\.05 s"):
            list(source.frames())
        camera.show(None)


def test_a_missing_camera(monkeypatch):
    StandInCamera(monkeypatch)
    with pytest.raises(InputError, match="cannot open camera 3"):
        open_source("3")


def test_motion_jpeg_is_timed_by_its_arrival(server, monkeypatch):
    monkeypatch.setattr(stream, "perf_counter", count(50).__next__)
    with open_source(server("mjpeg")) as source:
        frame = source.frame(1)
        assert not source.waits
        assert number_of(frame.image) == 7
        assert frame.time in range(1, 40)


def test_a_file_on_a_server_loses_no_frame(server):
    with open_source(server("file")) as source:
        threading.Event().wait(0.2)
        frames = list(source.frames())
    assert [number_of(frame.image) for frame in frames] == list(range(100))
    assert frames[50].time == pytest.approx(2)


@pytest.mark.parametrize(
    ("manner", "timeout", "cause"),
    [
        ("refuse", 60, "403"),
        ("silent", 0.4, "timed out after 0.4 s"),
        ("stall", 0.4, "0.4 s"),
        ("cut", 60, "stopped after"),
    ],
)
def test_a_failing_stream_names_the_cause_but_not_the_password(
    server, capfd, caplog, manner, timeout, cause
):
    av.logging.set_level(av.logging.DEBUG)
    caplog.set_level(1, "libav")
    with (
        pytest.raises(InputError, match=cause) as failure,
        open_source(server(manner), timeout=timeout) as source,
    ):
        list(source.frames())
    assert "127.0.0.1" in str(failure.value)
    assert failure.value.__context__ is None
    shown = [*traceback.format_exception(failure.value), *capfd.readouterr(), caplog.text]
    assert PASSWORD not in "".join(shown)


def test_a_stall_is_named_though_the_last_frames_come_after_it(server):
    with (
        pytest.raises(InputError, match=r"timed out after 0\.4 s"),
        open_source(server("stall"), timeout=0.4) as source,
    ):
        source._thread.join()  # so that FFmpeg's time-out comes before the reader's own
        list(source.frames())


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("rtsp://admin:hunter2@cam:554/live", "rtsp://cam:554"),
        ("rtsp://admin:h@un/te#r2@cam/live", "rtsp://cam"),
        ("rtsp://admin:hunter2", "rtsp://admin"),
        ("rtsp://cam/user=admin&password=hunter2", "rtsp://cam"),
        ("http://cam/video?pwd=hun@ter2", "http://..."),
        ("rtmp://[::1]:1935/live/hunter2", "rtmp://[::1]:1935"),
        ("rtsp:/admin:hunter2@cam", "rtsp://cam"),
        ("admin:hunter2@cam/live", "cam"),
    ],
)
def test_names_are_safe_to_print(address, name):
    assert safe_name(address) == name


def test_on_macos_it_waits_for_the_users_permission(monkeypatch):
    camera, attempts = StandInCamera(monkeypatch), count()
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr("siamtrack.media.camera.PERMISSION_POLL", 0.001)
    with pytest.raises(InputError, match="Privacy & Security"):
        open_source("0", timeout=0.01)

    def connect(number):
        if next(attempts) == 3:  # the user has answered
            camera.show(numbered(5), None)
        return camera

    monkeypatch.setattr(cv2, "VideoCapture", connect)
    with open_source("0") as source:
        assert number_of(source.frame(0).image) == 5


def test_opening_a_stream_prints_no_warning(server):
    code = "import sys; from siamtrack.media.sources import open_source; open_source(sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", code, server("file")], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
