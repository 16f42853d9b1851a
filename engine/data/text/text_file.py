"""A text file, gzipped or not and in any encoding, as blocks of whole rows in UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from isal import igzip, igzip_lib

from engine.errors import UserError

HEAD_BYTES = 2 << 20
"""The encoding and the layout are found in so much."""
MAX_BYTES = 4 << 30
_WIDE = ["utf_32", "utf_16", "utf_16_le", "utf_16_be"]
"""In these, every separator and line break holds a zero byte."""


class TextFile:
    def __init__(self, path: Path, code_page: str | None) -> None:
        self.name, self._path, self._code_page = path.name, path, code_page or "cp1252"
        self._size = path.stat().st_size
        self._check_size(self._size)
        with self._open() as (file, _):
            head = file.read(HEAD_BYTES)
        self.whole = len(head) < HEAD_BYTES
        """The head is all that there is."""
        if not self.whole:
            # At a multiple of four bytes, a byte below the digits ends a character in any encoding.
            head = head[: next((end for end in range(len(head), 0, -4) if head[end - 1] < ord("0")), None)]
        text, self.encoding = self._decode(head)
        self.head = (text if self.whole else text[: text.rfind("\n") + 1] or text).encode()
        self._bare_returns = re.search(rb"\r[^\n]", self.head) is not None

    def _check_size(self, size: float) -> None:
        if size > MAX_BYTES:
            raise UserError(f"{self.name} is over the limit of {MAX_BYTES >> 30} GB for a text file.")

    @contextmanager
    def _open(self) -> Iterator[tuple[io.BufferedIOBase, io.BufferedIOBase]]:
        """The content, and the file on the disk."""
        try:
            with self._path.open("rb") as file:
                yield igzip.IGzipFile(fileobj=file) if self._path.suffix.lower() == ".gz" else file, file
        except (igzip.BadGzipFile, EOFError, igzip_lib.IsalError):  # type: ignore[misc]
            raise UserError(f"{self.name} is not a gzip file, or is cut short.") from None

    def _decode(self, content: bytes) -> tuple[str, str]:
        from charset_normalizer import from_bytes

        # Tables hold too few words to judge an encoding by: one code page is offered, and valid UTF-8 goes before it.
        offered = [*_WIDE * (b"\0" in content), "utf_8", self._code_page]
        matches = from_bytes(content, cp_isolation=offered, threshold=1e9)
        match = min(matches, key=lambda found: offered[0] not in found.could_be_from_charset, default=None)
        if match is None or re.search(r"[\x01-\x08]", str(match)[:4096]):
            raise UserError(
                f'{self.name} is not a table in Unicode or {self._code_page}: if it is text, set "encoding".'
            )
        # Plain ASCII leaves the encoding open, until the first other letter.
        return str(match), "ascii" if match.encoding == "utf_8" and content.isascii() else match.encoding

    def mixed_encodings(self) -> UserError:
        return UserError(f"{self.name} begins in {self.encoding} and goes on in another encoding: save it as UTF-8.")

    def blocks(self, size: int) -> Iterator[tuple[bytes, float]]:
        """About `size` bytes each, with the share of the file that is then read."""
        rest = b""
        for chunk, share in self._chunks(size):
            block = rest + chunk
            end = _last_row_end(block)
            rest = block[end:]
            if end:
                yield block[:end], share
        if rest:
            yield rest + b"\n", 1.0

    def _chunks(self, size: int) -> Iterator[tuple[bytes, float]]:
        decoder, returns = codecs.getincrementaldecoder(self.encoding)(), io.IncrementalNewlineDecoder(None, True)
        with self._open() as (content, file):
            while chunk := content.read(size) + content.readline(size):
                while self.encoding == "ascii" and chunk[-1] > 127 and (more := content.read(1)):
                    chunk += more  # The encoding is told from whole letters.
                first, share = content.tell() == len(chunk), file.tell() / self._size
                self._check_size(content.tell() / share)
                if self.encoding == "ascii" and not chunk.isascii():
                    self.encoding = self._decode(chunk)[1]
                    decoder = codecs.getincrementaldecoder(self.encoding)()
                if self.encoding not in ("ascii", "utf_8") or self._bare_returns:
                    try:
                        text = decoder.decode(chunk)
                    except UnicodeError:
                        raise self.mixed_encodings() from None
                    chunk = (returns.decode(text) if self._bare_returns else text).encode()
                yield chunk.removeprefix(codecs.BOM_UTF8) if first else chunk, share


def _last_row_end(block: bytes) -> int:
    """After the last line break that is not inside quotes, unless an odd quote would leave most of the block over."""
    end = block.rfind(b"\n") + 1
    if b'"' not in block:
        return end
    codes = np.frombuffer(block, np.uint8, end)
    if np.count_nonzero(is_quote := codes == ord('"')) % 2 == 0:
        return end
    breaks = np.flatnonzero(codes == ord("\n"))
    outside = breaks[np.flatnonzero(is_quote).searchsorted(breaks) % 2 == 0]
    return int(outside[-1]) + 1 if len(outside) and outside[-1] > end // 2 else end
