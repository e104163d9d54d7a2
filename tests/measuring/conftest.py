from tests.cli.conftest import siamtrack

__all__ = ["siamtrack"]
