import polars as pl
import pytest

from uniz_pipeline.topics.terms import tokenise, words_in_order


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        ("<p>Steel kettle&nbsp;with <strong>whi</strong>stle</p>", "steel kettle with whistle"),
        ("<UL><LI>clay</LI><li class=big>mug<br/>glaze<br>tea", "clay mug glaze tea"),
        ('<span style="font-weight: 400;" title="a > b">rake</span>', "rake"),
        ("<style>p {color: red}</style>mug<script>var x = '<p>';</script><!-- note -->", "mug"),
        ("<table><tbody><tr><td>size</td><td>large</td></tr></tbody></table>", "size large"),
        ("&lt;div&gt;caf&eacute; &amp;amp; cr&#232;me&lt;/div&gt;", "café crème"),
        ("<jats:p>graphs</jats:p><o:p></o:p><iframe src='x' allowfullscreen>", "graphs"),
        ("see https://www.example.org/a_b?c=de, www.example.org or bit.ly/abc", "see or"),
        ("write to ann.moss+x@mail.example.org today", "write to today"),
        ("[docs](http://example.org/x) 见http://example.org/a北京", "docs 见 北京"),
        ("if low < high and size > limit", "if low high and size limit"),
        ("when a<b and cost>limit", "when and cost limit"),
        (
            "List<Item> or Map<Key, Value> or vector<label>",
            "list item or map key value or vector label",
        ),
        ("cut&copy R&D; node.js and/or precision@10", "cut copy node js and or precision"),
    ],
)
def test_markup_and_addresses_are_not_terms(text, terms):
    assert tokenise(pl.Series([text]), stop_words=()).item().to_list() == terms.split()


def test_a_labels_phrase_spans_no_block_or_address():
    text = "<li>clay <b>mug</b></li><li>rake http://example.org spade</li>"
    words = "/".join(word or " " for word in words_in_order(pl.Series([text]))["word"])
    assert [phrase.strip("/") for phrase in words.split() if phrase != "/"] == [
        "clay/mug",
        "rake",
        "spade",
    ]
