import os

import pytest


@pytest.fixture
def rounds():
    """`rounds(count)` gives the seeds of a quick search. KWSDEV_FUZZ=50 makes every search 50 times as long."""
    return lambda count: range(count * int(os.environ.get("KWSDEV_FUZZ", 1)))
