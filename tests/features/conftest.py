import pytest
from huggingface_hub import utils


@pytest.fixture(autouse=True)
def new_hub_connection():
    """Before 1.0, the hub's client keeps a connection that remembers whether it was offline."""
    if hasattr(utils, "reset_sessions"):
        utils.reset_sessions()
