"""Which certificates a stream's server may show."""

import socket
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import certifi

from siamtrack.errors import CertificateError, InputError

TLS_PORTS = {"https": 443, "rtmps": 443, "rtsps": 322}


class Trust:
    """The public authorities, or else the certificates in one PEM file."""

    def __init__(self, certificate: str | Path | None, timeout: float) -> None:
        self._own, self._timeout = certificate is not None, timeout
        self._file = Path(certificate or ssl.get_default_verify_paths().cafile or certifi.where())
        if self._own:
            self.context()

    def context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        try:
            context.load_verify_locations(self._file)
        except ssl.SSLError:
            raise CertificateError(f"{self._file} is not a certificate in PEM form") from None
        except OSError as error:
            raise InputError(f"cannot read {self._file}: {error.strerror}") from None
        return context

    def options(self, address: str) -> dict[str, str]:
        """For FFmpeg, which PyAV builds without this system's authorities."""
        options = {"tls_verify": "1", "ca_file": str(self._file)}
        if self._own and (name := self._own_name(address)):
            options["verifyhost"] = name
        return options

    def objection(self, address: str) -> str | None:
        """What is wrong with the server's certificate. FFmpeg reports only an I/O error."""
        try:
            self._greet(address, self.context())
        except ssl.SSLCertVerificationError as error:
            advice = "" if self._own else ": to trust a camera's own, give it as the certificate"
            return f"its certificate is not trusted ({error.verify_message.rstrip('.')}){advice}"
        except OSError, ValueError:
            pass
        return None

    def _own_name(self, address: str) -> str | None:
        """A camera's certificate seldom names its address. One that is in the file need not."""
        context = self.context()
        context.check_hostname = False
        with suppress(OSError, ValueError):
            details, encoded = self._greet(address, context)
            if b"".join(encoded.encode().split()) in b"".join(self._file.read_bytes().split()):
                subject = dict(pair for part in details["subject"] for pair in part)
                others = [name for kind, name in details.get("subjectAltName", ()) if kind == "DNS"]
                return others[0] if others else subject.get("commonName")
        return None

    def _greet(self, address: str, context: ssl.SSLContext) -> tuple[Any, str]:
        """The server's certificate, parsed and as PEM. Nothing is sent but the handshake."""
        parts = urlsplit(address)
        if parts.scheme not in TLS_PORTS or not parts.hostname:
            raise ValueError("not a TLS address")
        place = parts.hostname, parts.port or TLS_PORTS[parts.scheme]
        with (
            socket.create_connection(place, self._timeout) as plain,
            context.wrap_socket(plain, server_hostname=parts.hostname) as secure,
        ):
            return secure.getpeercert(), ssl.DER_cert_to_PEM_cert(secure.getpeercert(True) or b"")
