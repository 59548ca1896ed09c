"""The user's secret key, from which pseudonyms and the record's fingerprints are drawn."""

import hmac
import os
import re
import secrets
import tempfile
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_config_path

from anonymize.errors import SetupError

FORMAT = 1


@dataclass(frozen=True)
class Key:
    secret: bytes = field(repr=False)

    def hasher(self, purpose: str) -> hmac.HMAC:
        return hmac.new(self.secret, purpose.encode() + b"\0", "sha256")

    def digest(self, purpose: str, message: str) -> bytes:
        hasher = self.hasher(purpose)
        hasher.update(message.encode(errors="surrogatepass"))
        return hasher.digest()

    def fingerprint(self, purpose: str, message: str) -> str:
        return self.digest(purpose, message)[:12].hex()

    def disguise(self, name: str) -> str:
        """15 digits, which a loader can read as a number and a spreadsheet keeps whole."""
        return str(10**14 + int.from_bytes(self.digest("name", name)) % (9 * 10**14))


def default_key_path() -> Path:
    return user_config_path("anonymize", appauthor=False) / "key"


def load_key(path: Path) -> Key:
    """Read the key at `path`. If there is none, make one that only its owner can read."""
    try:
        if not path.exists():
            _make_key(path)
        text = path.read_text("utf-8-sig", "replace").strip().lower()
    except OSError as error:
        raise SetupError(f"The key {path} cannot be used: {error.strerror}. Name another with --key FILE.") from error
    parts = re.fullmatch(r"anonymize-key-(\d+)\s+([0-9a-f]{64})\s+([0-9a-f]{8})", text)
    if parts and int(parts[1]) > FORMAT:
        raise SetupError(f"The key {path} was made by a newer release. Upgrade to use it.")
    if not parts or zlib.crc32(bytes.fromhex(parts[2])) != int(parts[3], 16):
        raise SetupError(
            f"{path} is damaged, or is not a key. Restore it from a backup, "
            "or name a file that does not exist yet with --key FILE to make a new key."
        )
    return Key(bytes.fromhex(parts[2]))


def _make_key(path: Path) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    secret = secrets.token_bytes(32)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
        draft.write(f"anonymize-key-{FORMAT} {secret.hex()} {zlib.crc32(secret):08x}\n")
        draft.flush()
        os.fsync(draft.fileno())
        with suppress(FileExistsError):  # Of two first runs at once, one wins, and both use its key.
            path.hardlink_to(draft.name)
