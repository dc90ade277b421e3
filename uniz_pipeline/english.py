"""Counts and plurals, for sentences and pages."""


def plural(word: str, count: float = 2) -> str:
    is_english = len(word) >= 3 and word.isascii() and word[-1].isalpha()
    if count == 1 or word.endswith("s") or not is_english:
        return word
    if word.endswith("lf"):
        return word[:-1] + "ves"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("ch", "sh", "x")) else "s")


def counted(count: float, word: str) -> str:
    return f"{count:,.0f} {plural(word, count)}"
