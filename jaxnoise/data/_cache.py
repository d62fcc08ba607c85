"""Where downloads and features are kept."""

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """``$JAXNOISE_DATA_DIR``, or the user's cache folder. It may not exist yet."""
    folder = os.environ.get("JAXNOISE_DATA_DIR") or platformdirs.user_cache_dir("jaxnoise")
    return Path(folder).expanduser()
