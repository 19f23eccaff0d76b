"""The passwords that `mvn --encrypt-password` writes."""

import base64
import hashlib
import re
from pathlib import Path

from nd4jops._errors import JvmError
from nd4jops._jvm.maven.documents import parse, system_property, text

# Maven 3 encrypts every master password with this.
_MASTER_KEY = "settings.security"
_SALT_BYTES = 8
_BLOCK_BYTES = 16


def reveal(password: str, owner: str) -> str:
    """The plain text of a password, which may be plain already. `owner` is for errors."""
    try:
        if re.search(r"\{\[[^]]*\bname=.*\}", password):
            raise ValueError("it is in Maven 4's format")
        if (sealed := _sealed(password)) is None:
            return password
        return _decrypt(sealed, _master_password())
    except ValueError as error:
        raise JvmError(
            f"cannot decrypt the <password> of {owner}: {error}. Encrypt it again with Maven 3's "
            "`mvn --encrypt-password`, or write ${env.NAME} there and set that variable."
        ) from None
    except ImportError as error:
        raise JvmError(
            f"cannot decrypt the <password> of {owner}: {error}. Run `pip install cryptography`, "
            "which is what the `maven-passwords` extra does, or write ${env.NAME} there and set "
            "that variable."
        ) from None


def _sealed(password: str) -> bytes | None:
    """What is in the braces, which may have a note around them. Plain text may have braces too."""
    found = re.search(r"(?<!\\)\{([A-Za-z0-9+/]{43,}={0,2})\}", password)
    return base64.b64decode(found[1]) if found and len(found[1]) % 4 == 0 else None


def _master_password() -> str:
    path = Path(system_property(_MASTER_KEY) or Path.home() / ".m2" / "settings-security.xml")
    if relocation := text(parse(path), "relocation"):
        path = Path(relocation)
    if (sealed := _sealed(text(parse(path), "master"))) is None:
        raise ValueError(f"there is no master password in {path}")
    return _decrypt(sealed, _MASTER_KEY)


def _decrypt(sealed: bytes, passphrase: str) -> str:
    """`sealed` holds a salt, the length of the filler, the cipher text, and the filler."""
    from cryptography.hazmat.primitives import ciphers, padding

    digest = hashlib.sha256(passphrase.encode() + sealed[:_SALT_BYTES]).digest()
    key, vector = digest[:_BLOCK_BYTES], digest[_BLOCK_BYTES:]
    cipher = ciphers.Cipher(ciphers.algorithms.AES(key), ciphers.modes.CBC(vector)).decryptor()
    unpadder = padding.PKCS7(8 * _BLOCK_BYTES).unpadder()
    try:
        padded = cipher.update(sealed[_SALT_BYTES + 1 : len(sealed) - sealed[_SALT_BYTES]])
        return (unpadder.update(padded + cipher.finalize()) + unpadder.finalize()).decode()
    except ValueError:
        raise ValueError("the master password does not fit it") from None
