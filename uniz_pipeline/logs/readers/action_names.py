"""What sites call their users' actions, and what each usually says about interest in a page."""

import re
from functools import lru_cache
from typing import Literal

Meaning = Literal["view", "wish", "purchase", "return", "nothing"]
_THING = "(?:item|product|result|searchresult|document|doc|hit|link|page|details?)?"
_BOUGHT = "(?:item|product|order|purchase)?"
_PLACE = "(?:cart|basket|bag|wishlist|favou?rites)"
_NAMES: dict[Meaning, str] = {
    "view": rf"{_THING}(?:click(?:ed|through)?|view(?:ed)?)|(?:click|view|select|open){_THING}"
    "|watch|play|download|visit|read|pv|search|query",
    "wish": rf"(?:add(?:ed)?(?:to)?)?{_PLACE}(?:add)?|fav(?:ou?rite)?|like|save|bookmark",
    "purchase": "purchased?|buy|bought|order(?:ed)?|conversion|transaction|sale|sold",
    "return": rf"{_BOUGHT}(?:return(?:s|ed)?|refund(?:s|ed)?|cancel(?:l?ed|lation)?)"
    rf"|(?:return|refund|cancel){_BOUGHT}|chargeback",
    "nothing": rf"{_THING}(?:impression|(?:on)?hover)s?|scroll|dislike|unlike|skip|hide|dismiss"
    rf"|removed?(?:from)?{_PLACE}?|{_PLACE}remove",
}


def folded(action: str) -> str:
    """Return an action's name in lower case and without punctuation, as names are compared."""
    return re.sub(r"[\W_]", "", action.casefold()) or action


@lru_cache(maxsize=1024)
def meaning(action: str) -> Meaning | None:
    """Return what an action of this name is, or None if the name is the site's own."""
    return next(
        (kind for kind, names in _NAMES.items() if re.fullmatch(names, folded(action))), None
    )
