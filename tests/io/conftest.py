import io

import pytest

from sklearn_traffic import read_traffic


@pytest.fixture
def read():
    """Read text or bytes as ``read_traffic`` would read a file."""

    def read_content(content, **options):
        data = content.encode() if isinstance(content, str) else content
        return read_traffic(io.BytesIO(data), **options)

    return read_content


@pytest.fixture
def found():
    """Join the sentences that a frame reports."""
    return lambda frame: " ".join(frame.attrs["found"])
