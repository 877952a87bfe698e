"""Tell from a variable's name and value whether it is a secret, or is known to be harmless."""

import os
import re

_ENDING = r"(?:_?\d+|_(?:B64|BASE64|VALUE|JSON|URL|PROD|DEV|TEST))?$"
_SECRET_NAME = re.compile(
    r"(^|_)(TOKEN|SECRETS?|PASSWORD|PASSWD|API_?KEY|ACCESS_KEY)(_|$)"
    r"|(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|PASSCODE|CREDENTIALS?|AUTHORIZATION|COOKIE|WEBHOOK|SIGNATURE"
    rf"|(PRIVATE|LICEN[CS]E|SIGNING|ENCRYPTION|ACCOUNT)_?KEY|(DB|PG|SSH|SQL)PASS|_(PASS|PWD|PSW|PW|PAT|AUTH|CREDS|JWT))"
    rf"{_ENDING}"
)
_SECRET_IN_CAPITALS = ("PASS", "AUTH", "PAT", "PW")  # in small letters, `pass` is a pass of a benchmark
_PASS_OVER_DATA = re.compile(r"^(FIRST|SECOND|THIRD|LAST|SINGLE|MULTI|ONE|TWO|FORWARD|WARMUP)_PASS$")
_SHORTEST_KEY = 12  # under a name that only ends in KEY, such as SORT_KEY
_HASH_NAME = re.compile(
    r"SHA|MD5|HASH|COMMIT|DIGEST|CHECKSUM|FINGERPRINT|VERSION|BUILD|GIT|(^|_)(REV|REVISION|REF|HEAD|U?U?ID)(_|$)"
)
_PATH_NAME = re.compile(r"(FILE|PATH|DIR|SOCK)$")
_SYSTEM_NAME = re.compile(
    r"(USER|USERNAME|LOGNAME|HOST|HOSTNAME|LANG|LANGUAGE|TZ|(COLOR)?TERM|DISPLAY|CONDA_DEFAULT_ENV|PYTEST_CURRENT_TEST)$"
    r"|(LC|XDG|SLURMD?|OMP|KMP|MKL|CUDA|NVIDIA|ZE)_"
)
_SWITCH = re.compile(r"|-?\d{1,3}|true|false|yes|no|on|off|none|null|auto", re.IGNORECASE)
_NUMBERS = re.compile(r"-?\d{1,10}([,.:x -]\d{1,10})*|v?\d+(\.\d+)+[\w.+-]{0,16}")  # also a list, a size or a version
_PATH = re.compile(r":?(~|\.{1,2})?/[^\s=?]*")
_HEX = re.compile(r"[0-9a-f]+|[0-9A-F]+")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{16,}")
_LETTERS = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{4,}(?![a-z])")
_UNSPEAKABLE = re.compile(r"^[^aeiouy]+$|[^aeiouy]{4}|q[^u]", re.IGNORECASE)


def _capitals(name: str) -> str:
    """`env.dbPass` and `db-pass` as `DB_PASS`."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name.rpartition(".")[2]).upper()


def has_secret_name(name: str, value: str) -> bool:
    """A switch, or the path of a file that holds the secret, is none."""
    capitals = _capitals(name)
    named = _SECRET_NAME.search(capitals) or name.rpartition(".")[2] in _SECRET_IN_CAPITALS
    if not (named or _is_key(name, value)) or _PASS_OVER_DATA.search(capitals):
        return False
    is_path = _PATH.fullmatch(value) and (_PATH_NAME.search(capitals) or os.path.exists(value))
    return not (is_path or _SWITCH.fullmatch(value))


def _is_key(name: str, value: str) -> bool:
    """Under a name in small letters, words are a label, as in `cache_key=onnx-linux-v2`."""
    if not re.search(r"(^|_)KEY$", _capitals(name)) or name == "key" or len(value) < _SHORTEST_KEY:
        return False
    return not (name.islower() and not value.isalnum() and _share_of_words(value) >= 0.5)


def is_hex(value: str, shortest: int) -> bool:
    return len(value) >= shortest and _HEX.fullmatch(value) is not None


def is_named_hash(name: str, value: str) -> bool:
    return is_hex(value, 7) and bool(_HASH_NAME.search(name.upper().replace(".", "_")))


def random_parts(value: str) -> list[str]:
    """Runs of 16 or more letters and digits that are neither hexadecimal nor mostly words. A path has none."""
    if len(value) < 16 or _PATH.fullmatch(value):
        return []
    return [run for run in _LONG_RUN.findall(value) if not is_hex(run, 0) and _share_of_words(run) < 0.6]


def _share_of_words(run: str) -> float:
    return sum(len(word) for word in _LETTERS.findall(run) if not _UNSPEAKABLE.search(word)) / len(run)


def is_distinctive(value: str) -> bool:
    """Whether it is unlikely to occur by chance, as a short value, a single word or a small number may."""
    return len(value) >= (16 if value.isalpha() else 12 if value.isdigit() else 8)


def is_harmless(name: str, value: str) -> bool:
    """Whether a variable that is no known secret may also be shown in a log."""
    known = _SWITCH.fullmatch(value) or _NUMBERS.fullmatch(value) or _PATH.fullmatch(value)
    return bool(known or _SYSTEM_NAME.match(name) or is_named_hash(name, value))
