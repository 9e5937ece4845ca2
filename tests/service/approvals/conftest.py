from tests.support.loops import loop  # noqa: F401
