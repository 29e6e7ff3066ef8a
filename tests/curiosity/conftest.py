import pytest

from curiopt.curiosity import snapshot


@pytest.fixture(params=[12, 45, 32_768], ids="block={}".format)
def any_block_size(request, monkeypatch):
    """Make a small log span several blocks, as a large one does."""
    monkeypatch.setattr(snapshot, "BLOCK_EVENTS", request.param)
