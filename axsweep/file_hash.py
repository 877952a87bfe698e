"""The SHA-256 of a file. A worker may run on Python 3.10, which lacks `hashlib.file_digest`."""

import hashlib
import os


def file_sha256(path: str | os.PathLike[str]) -> str:
    """As `sha256sum` gives it. Raises OSError."""
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(2**18):
            digest.update(block)
    return digest.hexdigest()
