import pytest

from tests.scenarios.conftest import team

__all__ = ["team"]


@pytest.fixture
def files(project):
    """A function that gives every file's bytes, to show that a command left them alone."""

    def read():
        paths = (path for path in project.root.rglob("*") if path.is_file() and ".ant" not in path.parts)
        return {path.relative_to(project.root).as_posix(): path.read_bytes() for path in paths}

    return read
