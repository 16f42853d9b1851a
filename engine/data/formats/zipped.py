"""A member of a zip archive, checked by isal. `zipfile`'s own checksum takes twice as long as the reading."""

import copy
import zipfile

from isal.isal_zlib import crc32


class Member:
    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._entry = archive.getinfo(name)
        unchecked = copy.copy(self._entry)
        unchecked.CRC = None  # type: ignore[assignment]
        self._left, self._checksum = self._entry.file_size, 0
        try:
            self._file = archive.open(unchecked)
        except RuntimeError as error:  # A password, or an unknown way of packing.
            raise zipfile.BadZipFile(name) from error

    def read(self, size: int = -1) -> bytes:
        content = self._file.read(size)
        self._left -= len(content)
        self._checksum = crc32(content, self._checksum)
        if self._left <= 0 and self._checksum != self._entry.CRC:
            raise zipfile.BadZipFile(self._entry.filename)
        return content

    def close(self) -> None:
        self._file.close()
