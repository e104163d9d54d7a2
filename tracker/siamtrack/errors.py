"""The errors that users see."""


class SiamtrackError(Exception):
    """A problem that the user can fix. Its message is one line that names the cause."""


class InputError(SiamtrackError, ValueError):
    """A frame, box, file or setting that cannot be used."""


class CertificateError(InputError):
    """A stream's certificate is not trusted, or the file given to trust is not one."""


class OutputError(SiamtrackError):
    """A result that cannot be written where it was asked for."""
