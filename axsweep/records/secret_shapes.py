"""Find secrets in text by their shape: in URLs, headers, `NAME=value` pairs, and well-known forms of token."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from axsweep.records.secret_values import has_secret_name, is_distinctive, is_hex, random_parts

MASK = "***"
_QUERY_NAMES = re.compile(r"pass|pwd|key|auth|sig|sas|jwt|hmac|code|session(_?id)?|.*token", re.IGNORECASE)
_TOKENS = (
    r"(?:hf|gh[pousr]|npm)_[A-Za-z0-9]{30,}|(?:github_pat_|glpat-|xox[abeprs]-|pypi-AgE|[sr]k_live_)[\w-]{16,}"
    r"|sk-(?=[\w-]{0,80}[A-Za-z0-9]{16})[\w-]{20,}|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{35}|ya29\.[\w-]{20,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
)
_TOKEN_HINTS = ("hf_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "github_pat_", "glpat-", "xox", "pypi-")
_MORE_TOKEN_HINTS = ("k_live_", "sk-", "akia", "asia", "aiza", "ya29.", "eyj")
_NAME_HINTS = ("token", "secret", "pass", "key", "cred", "auth", "cookie", "pw", "psw", "_pat", "jwt", "hook", "signat")
_QUOTED = r"""(?P<quote>\\?["'])(?P<secret>(?:\\.|[^\\\n]){1,4096}?)(?P=quote)"""


class _Shape(NamedTuple):
    hints: tuple[str, ...]  # the text must hold one of these, in any case; looking is far quicker than the pattern
    pattern: re.Pattern[str]  # its group `secret` is masked
    applies: Callable[[re.Match[str]], object] = bool


def _is_token_as_user(match: re.Match[str]) -> bool:
    user = match["secret"]
    alone_on_the_web = match["end"] in ("@", ":@") and match["web"] is not None
    return bool(alone_on_the_web or random_parts(user) or is_hex(user, 16))


def _is_secret_in_query(match: re.Match[str]) -> bool:
    """Others stay, since `?channel=1` tells one camera from another."""
    name, value = match["name"], match["secret"]
    named = _QUERY_NAMES.fullmatch(name) or name.lower() in ("password", "passwd") or has_secret_name(name, value)
    return bool(named or random_parts(value) or is_hex(value, 16))


def _is_secret_pair(match: re.Match[str]) -> bool:
    return has_secret_name(match["name"], match["secret"])


def _is_secret_setting(match: re.Match[str]) -> bool:
    return _is_secret_pair(match) or bool(random_parts(match["secret"]))


_QUERY = re.compile(r"""[?&;](?P<name>[\w.%-]{1,64})=(?P<secret>[^\s&'"]*[^\s&'"\\])""")
_NAME = r"(?<![\w.-])(?P<name>[\w.-]{1,100})"
# Each repeat is bounded or starts at a boundary, so the time grows only in step with the text.
_SHAPES = (
    # A password may hold an unescaped @ or /, so it reaches to the last @ of the word.
    _Shape(("://",), re.compile(r"""://[^\s/:]{0,256}:(?P<secret>(?:(?!",")\S){1,2048})(?=@)""")),
    _Shape(
        ("://",),
        re.compile(
            r"""(?P<web>(?<=http)|(?<=https))?://(?P<secret>[^\s/:@?"']{1,2048})(?=(?P<end>:?@|:\S{1,2048}@))"""
        ),
        _is_token_as_user,
    ),
    _Shape(("?", "&", ";"), _QUERY, _is_secret_in_query),
    _Shape(
        ("authorization", "cookie"),
        re.compile(r"""(?i)(?:authorization|cookie)\\?["']?[:=] *b?\\?["']?(?P<secret>[^\s"'\\][^\n"'\\]*)"""),
    ),
    _Shape(
        ("bearer ",),
        re.compile(r"(?i)\bbearer (?P<secret>[\w.~+/=-]+)"),
        lambda match: is_distinctive(match["secret"]),
    ),
    _Shape(
        ("private key-----",),
        re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<secret>(?:[\w\s+/=:,\\]|-(?!-))+)"),
    ),
    _Shape((*_TOKEN_HINTS, *_MORE_TOKEN_HINTS), re.compile(rf"(?<![\w-])(?P<secret>{_TOKENS})")),
    _Shape(_NAME_HINTS, re.compile(rf"""{_NAME}(?:\\?["']: ?| ?= ?){_QUOTED}"""), _is_secret_pair),
    _Shape(_NAME_HINTS, re.compile(rf"""{_NAME}=(?=(?P<secret>[^\s"'&\\]{{1,4096}}))"""), _is_secret_pair),
    _Shape(
        ("password", "api-key", "-token"),
        re.compile(r"(?i)(?:(?<![\w-])password|api-key|\w-token): (?P<secret>[^\s\"']+)"),
    ),
    # A point or its settings as JSON, as an older history holds them.
    _Shape(('"env.',), re.compile(rf'"(?P<name>env\.[^"]{{1,100}})": ?{_QUOTED}'), _is_secret_setting),
    _Shape(('"env":',), re.compile(rf'"(?P<name>[A-Z_0-9]{{1,100}})": ?{_QUOTED}'), _is_secret_setting),
)
# What a worker prints names no series, so there a long value in a query is masked whatever its name.
_OUTPUT_SHAPES = (*_SHAPES, _Shape(("?",), _QUERY, lambda match: len(match["secret"]) >= 8))
_ANY_HINT = re.compile("|".join(re.escape(hint) for shape in _OUTPUT_SHAPES for hint in shape.hints))
_SHORT_TEXT = 100  # up to this length, one search for all the hints is quicker than one for each


def _spans(text: str, shapes: tuple[_Shape, ...]) -> Iterator[tuple[int, int]]:
    small = text.lower()
    if len(small) <= _SHORT_TEXT and not _ANY_HINT.search(small):
        return
    for hints, pattern, applies in shapes:
        if any(map(small.__contains__, hints)):
            yield from (match.span("secret") for match in pattern.finditer(text) if applies(match))


def secrets_in(text: str) -> set[str]:
    return {text[start:end] for start, end in _spans(text, _SHAPES)} - {MASK}


def mask_shapes(text: str, *, is_output: bool = False) -> str:
    kept, done = [], 0
    for start, end in sorted(_spans(text, _OUTPUT_SHAPES if is_output else _SHAPES)):
        if start >= done:
            kept += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*kept, text[done:]])
