"""What people call their columns and files."""

import re

from uniz_pipeline.project.user_names import USER_NOUNS

_ITEMS = (
    "item|product|sku|stock|movie|film|book|isbn|asin|artist|track|song|album|game|anime|show"
    "|recipe|course|business|video|article|paper"
)
# Each pattern is matched against a whole `noun`. Where a role has several, the first is best.
NOUNS = {
    "user": USER_NOUNS,
    "query": (
        "(?:user_|search_|top_)?(?:query|keyword)(?:_text|_string)?|search(?:_term)?|q",
        "tag",
    ),
    "page": (
        f"(?:line_?)?(?:{_ITEMS})(?:_sku)?|iid|pid",
        "(?:click_|landing_|top_)?(?:url|page)(?:_url|_path|_location)?|doc|document",
        r"\w+_(?:url|page)|object|content|post|path|link|uri|item_description",
    ),
    "action": ("action|event|behaviou?r|interaction", "(?:action|event|behaviou?r)_type|type"),
    "session": ("session|visit|invoice|order|basket|cart|transaction|receipt|ga_session",),
    "count": (r"(?:\w+_)?(?:quantity|qty)|count|click|play|play_?count|unit|weight|n", "rating"),
    "weight": ("score|value|strength|frequency|freq|amount|similarity|time|star",),
    "name": (rf"(?:(?:{_ITEMS}|series|primary|original|document|page|display)_?)?(?:title|name)",),
    "text": (
        r"(?:\w+_)?(?:description|overview|abstract|summary|plot|synopsis|text|body|content|bio)"
        r"(?:_html)?|desc|tagline|storyline|review|comment",
    ),
    "key": ("|handle|eid|doi|ut|pmid|tconst|slug|uuid|guid",),
    "product": (_ITEMS,),
    "attribute": (
        r"(?:\w+_)?(?:genre|category|tag|keyword|brand|subject|topic|ingredient|skill)|cast|actor"
        "|star|director|writer|author|creator|artist|vendor|venue|journal|source_title|listed_in",
    ),
    "node": ("source|target|src|dst|dest|from|to|head|tail|node|from_node|to_node|citing|cited",),
    "peer": ("friend|follower|followee|followed|following|trustee|neighbou?r|parent",),
    "time": (r"(?:\w+_)?(?:\w*date|\w*time|timestamp|day|at)|ts|dt|when",),
}
_IDS = {"id", "ids", "no", "nr", "number", "code", "key", "uuid"}
_FILLERS = _IDS | {"s", "list", "full", "name", "names"}
_NOT_PLURAL = re.compile(r".*(?:ss|us|is|series|news)|.{0,2}")


def words(name: str) -> list[str]:
    """Return the lower-case words of a name such as `CustomerID`, `userid` or `Author(s)`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name[:200]).lower()
    spaced = re.sub(
        rf"\b(user|visitor|customer|session|query|doc|{_ITEMS})(id|name)\b", r"\1 \2", spaced
    )
    return re.findall(r"[^\W\d_]+", spaced)


def noun(name: str) -> str:
    """Return what a column of this name holds, in the singular: `user` for `userIds`."""
    kept = [word for word in words(name) if word not in _FILLERS]
    return "_".join([*kept[:-1], singular(kept[-1])]) if kept else ""


def singular(word: str) -> str:
    if _NOT_PLURAL.fullmatch(word):
        return word
    if word.endswith("ies") and word not in ("movies", "cookies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("ches", "shes", "sses", "xes")) else word.removesuffix("s")


def names_an_id(name: str) -> bool:
    return bool(_IDS.intersection(words(name)[-1:]))


def rank(name: str, role: str) -> int | None:
    """Return how usual the name is for a column in this role, with 0 the most, or else None."""
    if not words(name):
        return None
    subject = "_".join(words(name)) if role == "name" else noun(name)
    return next((n for n, known in enumerate(NOUNS[role]) if re.fullmatch(known, subject)), None)


def is_known(name: str) -> bool:
    """Return whether this is a usual name for any column. Ids such as `user7` are not."""
    is_usual = names_an_id(name) or any(rank(name, role) is not None for role in NOUNS)
    return is_usual and not re.search(r"\d", name)
