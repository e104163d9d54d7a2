"""Servers on this machine, with certificates made for the test."""

import ssl
import threading
from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from siamtrack.errors import CertificateError, InputError
from siamtrack.media.sources import open_source
from tests.media.clips import number_of, write_clip

PLAYLIST = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n{}#EXT-X-ENDLIST\n"


@pytest.fixture
def authority(tmp_path):
    made = trustme.CA()
    made.cert_pem.write_to_path(tmp_path / "authority.pem")
    return made


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a server with a certificate, or with none. Gives its address and its requests."""
    for name in ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.delenv(name, raising=False)
    write_clip(tmp_path / "a.ts", 20)

    def start(certificate=None):
        requests = []

        class Handler(SimpleHTTPRequestHandler):
            def do_GET(self):
                requests.append(self.path)
                if not self.path.startswith("/to/"):
                    return super().do_GET()
                self.send_response(302)
                self.send_header("Location", self.path.removeprefix("/to/"))
                return self.end_headers()

            def log_message(self, *_):
                pass

        handler = partial(Handler, directory=tmp_path)
        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), handler))
        server.handle_error = lambda *_: None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}", requests

    with ExitStack() as stack:
        yield start


def numbers_at(address, **options):
    with open_source(address, **options) as source:
        return [number_of(frame.image) for frame in source.frames()]


def write_playlist(path, *parts):
    path.write_text(PLAYLIST.format("".join(f"#EXTINF:0.8,\n{part}\n" for part in parts)))


def test_an_unknown_certificate_is_refused_before_the_password_is_sent(serve, authority):
    (address, requests), (plain, _) = serve(authority.issue_cert("127.0.0.1")), serve()
    with pytest.raises(CertificateError, match="certificate is not trusted") as failure:
        open_source(address.replace("//", "//admin:hunter2@") + "/a.ts?key=hunter2")
    assert "hunter2" not in str(failure.value)
    with pytest.raises(InputError, match="cannot open"):
        open_source(f"{plain}/to/{address}/a.ts")
    assert requests == []


def test_an_authority_is_trusted_for_the_names_that_it_certified(tmp_path, serve, authority):
    right, _ = serve(authority.issue_cert("127.0.0.1"))
    wrong, requests = serve(authority.issue_cert("camera.invalid"))
    assert numbers_at(f"{right}/a.ts", certificate=tmp_path / "authority.pem") == list(range(20))
    with pytest.raises(InputError, match=r"not trusted .*mismatch"):
        open_source(f"{wrong}/a.ts", certificate=tmp_path / "authority.pem")
    assert requests == []


def test_the_systems_authorities_are_trusted(tmp_path, serve, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    address, _ = serve(authority.issue_cert("127.0.0.1"))
    assert numbers_at(f"{address}/a.ts") == list(range(20))


def test_a_cameras_own_certificate_is_trusted_whatever_it_names(tmp_path, serve, authority):
    own = authority.issue_cert("camera.invalid")
    own.cert_chain_pems[0].write_to_path(tmp_path / "camera.pem")
    (camera, _), (other, _) = serve(own), serve(authority.issue_cert("camera.invalid"))
    assert numbers_at(f"{camera}/a.ts", certificate=tmp_path / "camera.pem") == list(range(20))
    with pytest.raises(InputError, match="not trusted"):
        open_source(f"{other}/a.ts", certificate=tmp_path / "camera.pem")


def test_every_part_of_a_playlist_is_checked(tmp_path, serve, authority):
    trusted = {"certificate": tmp_path / "authority.pem"}
    (known, _), (plain, _) = serve(authority.issue_cert("127.0.0.1")), serve()
    unknown, requests = serve(trustme.CA().issue_cert("127.0.0.1"))
    write_playlist(tmp_path / "good.m3u8", "a.ts")
    write_playlist(tmp_path / "bad.m3u8", f"{unknown}/a.ts")
    write_playlist(tmp_path / "mixed.m3u8", "a.ts", f"{unknown}/a.ts")
    write_playlist(tmp_path / "local.m3u8", (tmp_path / "a.ts").as_uri())
    assert numbers_at(f"{known}/good.m3u8", **trusted) == list(range(20))
    with pytest.raises(CertificateError, match="certificate is not trusted"):
        open_source(f"{known}/bad.m3u8", **trusted)
    with pytest.raises(InputError, match="stopped after 20 frames"):
        numbers_at(f"{known}/mixed.m3u8", **trusted)
    with pytest.raises(InputError, match="cannot open"):
        open_source(f"{plain}/local.m3u8")
    assert requests == []


def test_a_playlist_that_has_moved_names_its_parts_from_there(tmp_path, serve):
    (first, asked), (second, _) = serve(), serve()
    write_playlist(tmp_path / "a.m3u8", "a.ts")
    assert numbers_at(f"{first}/to/{second}/a.m3u8") == list(range(20))
    assert not any(path.endswith(".ts") for path in asked)


@pytest.mark.parametrize(("name", "cause"), [("none.pem", "cannot read"), ("a.ts", "not a cert")])
def test_a_bad_certificate_file_is_named(tmp_path, serve, name, cause):
    with pytest.raises(InputError, match=cause):
        open_source(f"{serve()[0]}/a.ts", certificate=tmp_path / name)
