"""How an answer to a permission prompt proves that whoever gave it knew the passphrase.

The passphrase and a salt give an Ed25519 key. Only the salt and the public half are ever stored, as one word that is
called the key. The hub signs with the passphrase that the console's form brings, and whoever waits checks the signature
against the call that it holds itself. So nothing that is stored, on either side, can make an answer.
"""

from __future__ import annotations

import hashlib
import json
import re
import unicodedata

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

CALL_CHARS = 20_000
"""Of a call's arguments. A longer one is shown in part, and cannot be allowed."""
PASSPHRASE_CHARS = 1_000
SALT_BYTES = 16

_SCRYPT = {"n": 2**17, "r": 8, "p": 1, "maxmem": 2**28, "dklen": 32}


def is_key(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(r"[0-9a-f]{32}\.[0-9a-f]{64}", text) is not None


def key_id(key: str) -> str:
    """Short enough for a person to compare."""
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def digest(nonce: str, tool: str, arguments: str, folder: str, cut: bool) -> str:
    return hashlib.sha256(json.dumps([nonce, tool, arguments, folder, cut]).encode()).hexdigest()


def make_key(passphrase: str, salt: bytes) -> str:
    """Takes 128 MB and a good part of a second, as does `sign`."""
    return _key_of(_private(passphrase, salt), salt)


def sign(key: str, passphrase: str, call_digest: str, decision: str) -> str | None:
    """None if the passphrase is not the key's."""
    salt = salt_of(key)
    private = _private(passphrase, salt)
    return private.sign(_statement(call_digest, decision)).hex() if _key_of(private, salt) == key else None


def is_signed(key: str, call_digest: str, decision: object, signature: object) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key.partition(".")[2]))
        public.verify(bytes.fromhex(str(signature)), _statement(call_digest, decision))
    except (InvalidSignature, ValueError):
        return False
    return True


def salt_of(key: str) -> bytes:
    return bytes.fromhex(key.partition(".")[0])


def tidy(passphrase: str) -> str:
    """The same words from any keyboard. A phone's adds a space after a word, and curls quotes."""
    plain = unicodedata.normalize("NFKC", passphrase).translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\""))
    return " ".join(plain.split())


def _private(passphrase: str, salt: bytes) -> Ed25519PrivateKey:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    secret = tidy(passphrase).encode(errors="surrogateescape")
    return Ed25519PrivateKey.from_private_bytes(hashlib.scrypt(secret, salt=salt, **_SCRYPT))


def _key_of(private: Ed25519PrivateKey, salt: bytes) -> str:
    return f"{salt.hex()}.{private.public_key().public_bytes_raw().hex()}"


def _statement(call_digest: str, decision: object) -> bytes:
    return json.dumps(["tieline permission prompt", call_digest, decision]).encode()
