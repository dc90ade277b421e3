"""Recognise credentials and tokens in URLs, and remove them from any text that holds URLs."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

# A path such as /password-reset/<token> names an action, and then carries its token.
_ACTIONS = (
    "reset|verif(?:y|ication)|confirm(?:ation)?|invit(?:e|ation)|token|activat(?:e|ion)"
    "|recover|unsubscribe|magic[_-]?link"
)
_QUALIFIERS = "password|e?mail|account|user|accept|access|auth|api|link|code|key"

# Quick tests, which Polars runs too: text that does not match them needs no closer look.
_MAY_HOLD_PATH_TOKEN = rf"(?i:(?:/|%2f)[a-z_-]{{0,40}}(?:{_ACTIONS}))"
MAY_HOLD_TOKEN = rf"(?i:eyj|\(s\()|{_MAY_HOLD_PATH_TOKEN}"
MAY_HOLD_SECRETS = rf"[=@]|(?i:%3d|%40|%25)|{MAY_HOLD_TOKEN}"
MAX_NESTING = 4
MAX_PASSES = 10

# Names are compared in lower case, without punctuation.
_SECRET_NAME = re.compile(
    r".*(?:token|secret|password|passwd|passphrase|passcode|pwd|signature|credentials?|jwt|hmac"
    r"|sess(?:ion)?(?:id|key|state)|(?:api|access|app|auth|client|consumer|license|private|secret"
    r"|security|subscription)key(?:id)?|(?:auth|authorization|access|reset|verification|oob"
    r"|confirmation|activation|device)code|verifier|assertion|nonce)\d*"
    r"|(?:xamz|xgoog|oauth|aspsessionid|saml|csrf|xsrf).*"
    r"|auth|authorization|bearer|pass|pw|otp|sig|cfid|oscsid|zenid|idtokenhint|keypairid"
    r"|googleaccessid|relaystate|codechallenge|rlkey"
)
_SESSION_NAMES = {"sid", "sess", "session"}
# A `sid` or `session` may also be the number of a story, or the year of a parliament's sitting.
_PUBLIC_SESSION = re.compile(r"\d{1,7}|(?:[A-Za-z]+-)?(?:19|20)\d\d(?:-\d{2,4})?")
_TOKEN_LENGTH = 16  # product codes are shorter, unless they are made of short parts
_DOUBTFUL_NAMES = {"code", "key", "sign", "ticket"}  # also of products, countries and issues
_SIGN_IN = re.compile(
    r"(?i)(?<![a-z])(?:o?auth|authorize|callback|cb(?!-)|log-?in|sign-?in|sso|oidc|reset"
    r"|verify|confirm|activate|invite|redeem|recover|unsubscribe)(?![a-z])"
)
_USER_INFO = re.compile(
    r"(?<=//)(?:[^\s/?#]{0,2000}@|[^\s/?#:@\[]{1,200}:(?!\d*[/?#])[^\s@]{0,200}@)"
    # With no scheme there must be a password, and `from:ann@example.org` is a search.
    r"|(?<![^\s\"'(<])(?!(?i:mailto|e?mail|from|to|b?cc|author|owner|sip):)"
    r"[\w.%+-]+:[^\s/]{1,200}@(?=[\w-]+\.\w|localhost)"
)
_TOKEN = re.compile(
    r"(?i)(?<![a-z0-9])eyj[\w-]{5,4000}+\.[\w-]{2,}\.[\w.-]*"  # JWT
    r"|/\(s\(\w+\)\)"  # ASP.NET's session in the path
)
_PARAMETER = re.compile(r"([?&;#])([^\s?&;#=/]+)=([^\s?&;#]*)")

# Tokens in a path.
_ACTION = re.compile(
    rf"(?i)(?:(?:{_QUALIFIERS})[_-]?){{0,2}}(?:{_ACTIONS})s?"
    rf"(?:[_-]?(?:{_QUALIFIERS}|{_ACTIONS})){{0,2}}"
)
# What may stand between the action and its token: a user's id or address, or a word such as email.
_BETWEEN = re.compile(rf"(?i:{_QUALIFIERS})|.{{0,3}}|[^A-Z0-9@]*[A-Z0-9@].*")
_TOKEN_CHARACTERS = re.compile(r"(?!0x)(?:[A-Za-z0-9_.~=:+-]|%(?i:3[ad]|2[bf])){16,}")
_WORD = re.compile(r"[a-z]{0,19}(?:[A-Z][a-z]{2,19})*\d{0,4}[a-z]?|[A-Z]{1,12}\d{0,4}|\d{1,12}")


def is_secret(name: str, value: str, *, signing_in: bool) -> bool:
    """Return whether a decoded parameter is a secret. See `is_sign_in`."""
    name = _plain_name(name)
    if _is_secret_name(name) or _TOKEN.fullmatch(value):
        return True
    if name in _SESSION_NAMES:
        return not _PUBLIC_SESSION.fullmatch(value)
    if name in _DOUBTFUL_NAMES and not signing_in:
        return _looks_random(value)
    return signing_in and (name in _DOUBTFUL_NAMES or name == "state")


def _looks_random(value: str) -> bool:
    """Return whether a value is a token, and no code like `B08N5WRWNW` or `winter-sale-26`."""
    if len(value) < 8 or not value.isascii() or _is_made_of_words(value):
        return False
    is_one_case = value in (value.lower(), value.upper())
    is_in_short_parts = len(value) <= 24 and re.fullmatch(r"\w{1,10}(?:[.-]\w{1,10})+", value)
    return not (is_one_case and (len(value) < _TOKEN_LENGTH or is_in_short_parts))


def is_sign_in(path: str, parameters: Mapping[str, str]) -> bool:
    """Return whether a URL is a step in signing in, where even a short `code` is a secret."""
    given = {_plain_name(name): value for name, value in parameters.items()}
    is_oauth = {"code", "state"} <= given.keys()
    if is_oauth:  # unless the state is a region, or the condition of a product
        is_product = re.fullmatch(r"[A-Z0-9-]{5,15} [a-z]+", f"{given['code']} {given['state']}")
        is_oauth = not is_product and not re.fullmatch("[A-Z]{2,3}", given["state"])
    return is_oauth or _SIGN_IN.search(path) is not None


def strip_secrets(text: str, depth: int = 0) -> str:
    """Return the text without the secrets of any URL in it, and otherwise as it was."""
    for _ in range(MAX_PASSES):
        if not re.search(MAY_HOLD_SECRETS, text):
            return text
        stripped = _TOKEN.sub("", _strip_path_tokens(strip_user_info(text)))
        stripped = re.sub(r"\S+", lambda word: _strip_parameters(word[0], depth), stripped)
        if stripped == text:
            return text
        text = stripped
    return ""  # no real URL has secrets wrapped in so many others


def strip_user_info(text: str) -> str:
    """Return the text without `user:password@` before any host."""
    return _USER_INFO.sub("", text)


def _strip_encoded(value: str, depth: int) -> str:
    """Strip the secrets from text that may be a percent-encoded URL, such as a redirect."""
    decoded = unquote(value, errors="surrogateescape")
    if decoded == value:
        return value
    if depth >= MAX_NESTING:
        return ""
    stripped = strip_secrets(decoded, depth + 1)
    return value if stripped == decoded else quote(stripped, safe="", errors="surrogateescape")


def _strip_parameters(word: str, depth: int) -> str:
    parameters = {unquote(match[2]): match[3] for match in _PARAMETER.finditer(word)}
    signing_in = is_sign_in(word.partition("?")[0], parameters)

    def strip(match: re.Match[str]) -> str:
        if is_secret(unquote(match[2]), unquote(match[3]), signing_in=signing_in):
            return "?" if match[1] == "?" else ""
        return match[0]

    stripped = _PARAMETER.sub(strip, word)
    if stripped != word:
        stripped = stripped.replace("?&", "?").removesuffix("?")
    return re.sub(r"[^?&;#=/]+", lambda part: _strip_encoded(part[0], depth), stripped)


def _plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


@lru_cache(maxsize=4096)
def _is_secret_name(name: str) -> bool:
    return _SECRET_NAME.fullmatch(name) is not None


def _strip_path_tokens(text: str) -> str:
    """Remove each token that follows an action in a path, as in /reset/<token>."""
    if not re.search(_MAY_HOLD_PATH_TOKEN, text):
        return text
    return re.sub(r"/[^\s?#&;\"'<>()]+", lambda path: _strip_path(path[0]), text)


def _strip_path(path: str) -> str:
    steps, is_announced = path.split("/"), False
    for place, step in enumerate(steps):
        if is_announced and _is_token(step.rstrip(",!")):
            steps[place] = ""
        elif _ACTION.fullmatch(step):
            is_announced = True
        elif not _BETWEEN.fullmatch(step):
            is_announced = False
    return "/".join(steps)


def _is_token(step: str) -> bool:
    """Return whether a step is long and, unlike `galaxy-s24-settings`, not made of words."""
    return _TOKEN_CHARACTERS.fullmatch(step) is not None and not _is_made_of_words(step)


def _is_made_of_words(text: str) -> bool:
    return all(_WORD.fullmatch(part) for part in re.split(r"[_.+ -]", text))
