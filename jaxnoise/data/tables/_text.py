"""From a file's bytes to its text, and back to the same bytes."""

import dataclasses
import gzip
import io
import zlib
from pathlib import Path

from jaxnoise._errors import InputError
from jaxnoise._messages import one_line, warn

# What Excel writes in the West. With more to choose from, short files are often misread.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_MARK = "\ufeff"


@dataclasses.dataclass(frozen=True)
class TextFile:
    """``codec`` adds no byte-order mark of its own, and ``marks`` are those that the file has."""

    path: Path
    text: str
    codec: str
    marks: str

    @property
    def lines(self) -> list[str]:
        """Each with its own ending."""
        return io.StringIO(self.text, newline="").readlines()

    def encode(self, text: str) -> bytes:
        """Other text, stored as this file is."""
        try:
            content = (self.marks + text).encode(self.codec)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self.path} is in {self.codec}, which has no {error.object[error.start]!r} for a "
                "new label; save it as UTF-8 first"
            ) from None
        return gzip.compress(content, mtime=0) if _is_packed(self.path) else content


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def read_text(path: Path, quietly: bool = False) -> TextFile:
    import chardet

    try:
        content = gzip.decompress(path.read_bytes()) if _is_packed(path) else path.read_bytes()
        found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)
        codec = str(found["encoding"]).lower().removesuffix("-sig").replace("ascii", "utf-8")
        if codec in ("utf-16", "utf-32"):
            codec += "-le" if content.startswith(b"\xff") else "-be"
        marked = content.decode(codec)
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV UTF-8 or xlsx"
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path} ({one_line(error)})") from None
    if not codec.startswith("utf") and marked.isascii():
        codec = "utf-8"
    if not (quietly or codec.startswith("utf")):
        warn(f"{path} is read as Windows-1252; if its letters look wrong, save it as CSV UTF-8")
    text = marked.lstrip(_MARK)
    return TextFile(path, text, codec, _MARK * (len(marked) - len(text)))
