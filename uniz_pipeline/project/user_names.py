"""What people call the columns and entity types that hold users."""

import re

# The most usual come first.
USER_NOUNS = (
    "user|customer|anon|member|buyer|shopper|reviewer|listener|subscriber|cust|uid|cid",
    "visitor|client|account|user_pseudo|anonymous|distinct|cookie|device|ip",
    "usuario|cliente|utilisateur|kunde|kunden|benutzer|nutzer|用户",
    "(?:user_|customer_)?e_?mail(?:_address)?",
)
# These are no sure sign of a log, but are as private as its users.
_OTHERS = (
    "guest|viewer|reader|rater|follower|friend|patient|student|employee|session|visit"
    r"|person|people|login|nickname|screen_?name|e-mail"
    r"|(?:user|customer)s?(?:[\W_\d]|(?-i:[A-Z])).*"  # with any ending
)
_TYPE = re.compile(
    r"(?:.*[\W_]|.*(?-i:[a-z](?=[A-Z])))?"
    rf"(?:{'|'.join(USER_NOUNS)}|{_OTHERS})s?"
    r"[\W_]?(?:id|[gu]uid|key|ref|hash|code|no|nr|num|number|name|login|email|address|\d)?s?",
    re.IGNORECASE,
)


def may_name_users(entity_type: str) -> bool:
    """Return whether a type's name suggests users. A graph has no other way to say so."""
    return _TYPE.fullmatch(entity_type) is not None
