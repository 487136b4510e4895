import os

import pytest


def skip_or_fail(reason):
    """A laptop may lack a server or a browser. CI installs them all, so there it is a failure."""
    if os.environ.get("OMBUD_TEST_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)
