from urllib.parse import quote

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.readers.logs import normalise_pages, normalise_queries

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln-bmF0_dXJl"

QUERIES = {
    "  Red\t SHOES\n": "red shoes",
    "Plain Words": "plain words",
    "Ｓｔｒａße ﬁx": "strasse fix",
    "cafe\u0301\u00a0au\u200b lait\x07": "café au lait",
    "机器\u3000学习": "机器 学习",
    "-": None,
    " ": None,
    None: None,
    "[x] c++": "[x] c++",
    "what is token=abc?": "what is token=abc?",
    "from:ann@example.org": "from:ann@example.org",
    "open https://ann:pw@a.org/x?Token=S&id=1 now": "open https://a.org/x?id=1 now",
    "a.org/x?id=1&api_key=S": "a.org/x?id=1",
    "https%3A%2F%2Fa.org%2F%3Ftoken%3DS": "https%3a%2f%2fa.org%2f",
    f"bearer {JWT}": "bearer",
}
PAGES = {
    "HTTP://Shop.Example.ORG:80/A/b?z=1&utm_source=x&a=2&gclid=3#top": (
        "http://shop.example.org/A/b?a=2&z=1"
    ),
    "https://a.org": "https://a.org/",
    "https://a.org:8443/?": "https://a.org:8443/",
    "http://[::1]:80/a": "http://[::1]/a",
    "https://a.org/%7ea%2fb/é %?q=a%20b": "https://a.org/~a%2Fb/%C3%A9%20%25?q=a+b",
    "https://a.org/?t=2&t=1&amp;flag&w=%b1%b1": "https://a.org/?flag&t=2&t=1&w=%B1%B1",
    "https://ann:p@ss@a.org/x": "https://a.org/x",
    "https://ann:p/ss@a.org/x": "https://a.org/x",
    "https://a.org/@ann/post?id=1": "https://a.org/@ann/post?id=1",
    "https://a.org/x;jsessionid=S?v=1&PHPSESSID=S": "https://a.org/x?v=1",
    "https://a.org/f?X-Amz-Signature=S&X-Amz-Date=1&page=2": "https://a.org/f?page=2",
    "https://a.org/back?code=S&state=S": "https://a.org/back",
    "https://a.org/oauth/done?code=S": "https://a.org/oauth/done",
    "https://a.org/c?code=US&key=PRJ-1&sid=12": "https://a.org/c?code=US&key=PRJ-1&sid=12",
    "https://a.org/c?author=ann&keywords=x": "https://a.org/c?author=ann&keywords=x",
    f"https://a.org/x?t={JWT}&id=1": "https://a.org/x?id=1",
    f"https://a.org/in/{JWT}/x": "https://a.org/in//x",
    "https://a.org/x?%74oken=S&user[password]=S#access_token=S": "https://a.org/x",
    "https://a.org/?to=https%3A%2F%2Fu%3AS%40b.org%2F%3Ftoken%3DS%26id%3D1": (
        "https://a.org/?to=https://b.org/%3Fid%3D1"
    ),
    "https://a.org/x?password=p@ss;word": "https://a.org/x",
    "/a?token=S&id=1": "/a?id=1",
    "News.Example.com/A.html?sid=abc&b=1": "news.example.com/A.html?b=1",
    "ann:S@a.org/x": "a.org/x",
    "Item.php?id=1&token=S": "Item.php?id=1",
    "": None,
    None: None,
}
NOT_URLS = ["SKU-007", "Report.PDF", "AB/12#3", "C# in 100%", "10.1000/ABC", "Why?", "é", "-"]


def test_queries():
    assert normalise_queries(pl.Series(list(QUERIES))).to_list() == list(QUERIES.values())


def test_pages():
    assert normalise_pages(pl.Series(list(PAGES))).to_list() == list(PAGES.values())
    assert normalise_pages(pl.Series(NOT_URLS)).to_list() == NOT_URLS


HASH = "5f3a9c0de1b2478899aabbccddeeff00"


@pytest.mark.parametrize(
    "token",
    [HASH, "0b9f3c1e-7d2a-4e6b-9c55-1a2b3c4d5e6f", "Xk3_a9-Qw8zLp2-Rt5Yb", "zQxKpWmRtYvBnHsJdLfG"],
)
@pytest.mark.parametrize(
    "url",
    [
        "https://a.org/reset/{}",
        "/accounts/reset/MTIz/{}/",
        "a.org/email/verify/12/{}?id=1",
        "https://a.org/Confirm-Email/{}",
        "https://a.org/password_reset/{}/edit",
        "https://a.org/invitations/accept/{}",
        "https://a.org/#/token/{}",
        "https://a.org/?next=/invite/{}",
    ],
)
def test_a_token_that_the_path_announces_is_removed(url, token):
    for normalise in (normalise_queries, normalise_pages):
        assert normalise(pl.Series([url.format(token)])).equals(
            normalise(pl.Series([url.format("")]))
        )


def test_ids_and_hashes_of_pages_stay():
    paths = [
        f"commit/{HASH}",
        f"{HASH}/reset",
        f"ann/verify/commit/{HASH}",
        f"how-to-reset-a-router/{HASH}",
        f"presets/{HASH}",
        f"token/0x{HASH}",
        "reset/galaxy-s24-factory-settings-2026",
        "reset/ForgotPasswordForm.aspx",
        "confirm/1234567",
    ]
    pages = [f"https://a.org/{path}" for path in paths]
    assert normalise_pages(pl.Series(pages)).to_list() == pages


@pytest.mark.parametrize("normalise", [normalise_queries, normalise_pages])
def test_nothing_to_normalise(normalise):
    assert normalise(pl.Series("x", [])).to_frame().schema == {"x": pl.String}
    assert normalise(pl.Series([None])).to_list() == [None]


FRAGMENTS = st.sampled_from(
    [
        *["http://", "HTTPS://", "//", "www.", "A.org", ":80", "token=", "code=", "id=", JWT],
        *["%", "%25", "%3D", "%3f", "%41", "%ff", "&amp;", "utm_x=", "ß", "İ", "\u0301", "Ꭰ"],
        *["/reset/", HASH],
        *"/?&;#=@:+ .aZ",
    ]
)
TEXTS = st.lists(FRAGMENTS | st.characters(codec="utf-8"), max_size=12).map("".join)


@given(st.lists(TEXTS, max_size=10))
def test_normalising_twice_changes_nothing(texts):
    for normalise in (normalise_queries, normalise_pages):
        once = normalise(pl.Series(texts, dtype=pl.String))
        assert normalise(once).to_list() == once.to_list()


@given(
    start=st.sampled_from(["https://a.org/x", "a.org/x", "/x", "x.php", "app://x"]),
    secret=st.sampled_from(
        ["?access_token={}", "?a=1&Password={}&b=2", ";jsessionid={}", "#id_token={}", "?a;sig={}"]
    ),
    depth=st.integers(0, 7),
)
def test_no_secret_survives_at_any_depth(start, secret, depth):
    url = start + secret.format("hunter2")
    for _ in range(depth):
        url = f"{start}?next={quote(url, safe='')}"
    for normalise in (normalise_queries, normalise_pages):
        assert "hunter2" not in normalise(pl.Series([url]))[0]
