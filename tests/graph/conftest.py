import pytest


@pytest.fixture
def save(tmp_path):
    def write(content, name="facts.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write
