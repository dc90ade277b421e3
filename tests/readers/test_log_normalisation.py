from urllib.parse import quote, quote_plus

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.logs.readers import normalise_pages, normalise_queries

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
    "from:ann@example.org": "from:",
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
NOT_URLS = ["SKU-007", "Report.PDF", "AB/12#3", "C# in 100%", "10.1000/ABC", "Why?", "é", "NA"]


def test_queries():
    assert normalise_queries(pl.Series(list(QUERIES))).to_list() == list(QUERIES.values())


def test_pages():
    assert normalise_pages(pl.Series(list(PAGES))).to_list() == list(PAGES.values())
    assert normalise_pages(pl.Series(NOT_URLS)).to_list() == NOT_URLS


PERSONAL = [
    *["ann.lee+shop@example.co.uk", "ÉLODIE@exämple.fr", "+1 415 555 0132", "+447700900123"],
    *["(415) 555-0132", "415-555-0132", "415.555.0132", "1-800-555-0199", "020 7946 0958"],
    *["06 12 34 56 78", "07700 900123", "0049 30 1234567", "138 1234 5678"],
    *["4111111111111111", "4111 1111 1111 1111", "5500-0000-0000-0004", "378282246310005"],
    *["078-05-1120", "11010519491231002X", "QQ 12 34 56 C", "123.456.789-09", "12345678Z"],
    *["DE89370400440532013000", "GB82 WEST 1234 5698 7654 32"],
    *["415 5552671", "4111.1111.1111.1111", "4111 1111 1111 1112", "555 123 4567"],
]
PRODUCTS = [
    *["978-0-306-40615-7", "9780306406157", "0306406152", "0-306-40615-2", "2070360024"],
    *["080442957X", "4006381333931", "036000291452", "0 36000 29145 2", "B08N5WRWNW", "85123A"],
    *["502.632.24", "ABC-234-567-8901", "1123 640 2000", "sku 4155550132", "part no 415-555-0132"],
    *["2024-01-15", "01-02-2026 10", "192.168.100.200", "2019 2020 2021", "3.14159265358979"],
    *["react@18.2.0", "logo@2x.png", "iphone 15 128 256", "phone case 2024", "CVE-2021-44228"],
    *["mobile 4006381333931", "12345678", "rtx 4090", "1234567890"],
    *["rtx 4060 4070 4080 4090", "mercedes 271 180 0509", "passport 2024-2025", "a@1.0.0-beta.rc"],
]


def one(normalise, text):
    return normalise(pl.Series([text]))[0]


@pytest.mark.parametrize("detail", PERSONAL)
def test_personal_details_are_removed(detail):
    assert one(normalise_queries, f"Refund {detail} please") == "refund please"
    assert one(normalise_queries, detail) is None
    once = quote(detail, safe="")
    urls = {
        f"https://a.org/x?id=4&to={once}": "https://a.org/x?id=4",
        f"https://a.org/s?q=refund+{quote_plus(detail)}": "https://a.org/s?q=refund",
        f"https://a.org/account/{once}/orders": "https://a.org/account//orders",
        f"https://a.org/#/x?to={once}": "https://a.org/#/x",
        f"https://a.org/?next={quote(f'/x?to={once}', safe='')}": "https://a.org/?next=/x%3Fto%3D",
    }
    assert {url: one(normalise_pages, url) for url in urls} == urls
    assert one(normalise_queries, f"a.org/x?to={once}") == "a.org/x?to="


@pytest.mark.parametrize(
    ("normalise", "given", "stored"),
    [
        (normalise_queries, "who is 4155550132", "who is"),
        (normalise_queries, "x 4155552671 030/12345678 98765 43210 30569309025904", "x"),
        (normalise_queries, "area code 415-555-2671x12,415-555-2672", "area code x12,"),
        (normalise_queries, "item 4111 1111 1111 1111 or 4111111111111111,1", "item or ,1"),
        (normalise_queries, "ann@qq.com123", "123"),
        (normalise_queries, "tel " + "1234567x " * 2000, None),
        (normalise_pages, "/u/john-415-555-2671?mob=4155552671", "/u/john-"),
        (normalise_queries, "查询13812345678", "查询"),
        (normalise_queries, "SSN 078051120 lookup", "ssn lookup"),
        (normalise_queries, "passport no: X1234567", "passport no:"),
        (normalise_queries, "ａｎｎ＠ｅｘａｍｐｌｅ.org x", "x"),
        (normalise_pages, "/x?customerPhone=5551234&ssn=078051120&id=4", "/x?id=4"),
        (normalise_pages, "/s?q=4155550132", "/s"),
        (normalise_pages, "https://wa.me/14155550132", "https://wa.me/"),
        (normalise_pages, "tel:+14155550132", "tel:"),
        (normalise_pages, "ann@example.org", None),
    ],
)
def test_a_bare_number_is_personal_if_typed_or_announced(normalise, given, stored):
    assert one(normalise, given) == stored


@pytest.mark.parametrize("code", PRODUCTS)
def test_product_codes_stay(code):
    assert one(normalise_queries, f"buy {code}") == f"buy {code.lower()}"
    assert one(normalise_pages, code) == code
    url = f"https://a.org/s?q={quote_plus(code)}"
    assert one(normalise_pages, url) == url


def test_distinct_public_pages_keep_their_address():
    rests = [
        *["p?code=B08N5WRWNW", "p?code=B07XJ8C8F5", "p?key=winter-collection-2026"],
        *["p?code=SM-G991BZADEUB", "cb-radios?code=A1B2C3D4", "zip?code=94103&state=CA"],
        *["bills?session=2019-2020", "git?p=x.git;a=tree", "p?id=4155550132", "p/4155550132"],
        *["#/item?id=4", "#/item?id=5", "#/wiki/caf%C3%A9", "#!/a:b,c", "#!item=4", "#items/4"],
        *["p?code=B08N5WRWNW&state=used", "p/642-820-0210", "listing/4539578763621486", "#item=4"],
        *["x?giftcard_id=12345678&smartphone=1234567", "mobile/1234567890.html", "#?id=4"],
        *["identity/2024-01-15-release", "identity/202401", "nhs/2019-05-01/a", "nhs-2019-2020"],
        *["status/4111111111111111", "mobile/1234567", "x?hotel=12345678", "2024/03/14/123456"],
    ]
    pages = [f"https://a.org/{rest}" for rest in rests]
    assert normalise_pages(pl.Series(pages)).to_list() == pages
    assert one(normalise_pages, "https://a.org/#/wiki/café") == "https://a.org/#/wiki/caf%C3%A9"


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("x?code=SplxlOBeZQQYbYS6WxSbIA", "x"),
        ("x?key=aB3dE5gH", "x"),
        ("x?key=5f3a9c0de1b24788", "x"),
        ("x?key=0b9f3c1e-7d2a-4e6b-9c55-1a2b3c4d5e6f", "x"),
        ("redeem?code=B08N5WRWNW", "redeem"),
        ("#/item?id=4&token=S&utm_source=x", "#/item?id=4"),
        ("#/access_token=S&id_token=S", ""),
        ("#/home#access_token=S", "#/home"),
        ("#/callback?code=S", "#/callback"),
        ("#/", ""),
    ],
)
def test_secrets_beside_codes_and_in_routes_are_removed(given, stored):
    assert one(normalise_pages, f"https://a.org/{given}") == f"https://a.org/{stored}"


@pytest.mark.parametrize("normalise", [normalise_queries, normalise_pages])
def test_placeholders_are_missing_values(normalise):
    placeholders = ["-", "NULL", "null", "\\N", "(not set)", "(Not Provided)", "undefined", "None"]
    assert normalise(pl.Series(placeholders)).null_count() == len(placeholders)
    assert normalise(pl.Series(["NA", "none", "null pointer", "0"])).null_count() == 0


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
        *["/reset/", HASH, "a@b.org", "415-555-0132", "+44", "7700900123", "tel", "#/", "None"],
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
