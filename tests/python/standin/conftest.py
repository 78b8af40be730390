from tests.python.ops.conftest import gpu  # noqa: F401
