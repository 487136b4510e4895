import socket

import pytest

from tests.support.console import Community


@pytest.fixture
def hook_url():
    """An address of the test's own. These tests count deliveries, and send none."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/hook"


@pytest.fixture
def forum(tmp_path):
    """On SQLite only."""
    community = Community(str(tmp_path / "ombud.db"))
    yield community
    community.ombud.close()


@pytest.fixture
def community(db):
    """On each database. Whatever a test does, the books must still agree afterwards."""
    community = Community(db)
    yield community
    faults = community.faults()
    community.ombud.close()
    assert faults == []
