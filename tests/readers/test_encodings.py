import pytest

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables import streams

FILLER = "".join(f"{n}\thttp://example.org/{n}\n" for n in range(50_000))


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("utf-8", word) for word in ["é", "北", "£5", "😀", "Ã©"]),
        *(("gb18030", word) for word in ["北京", "[天气预报]", "mp3下载"]),
        *(("cp1252", word) for word in ["Müller", "café", "it’s"]),
    ],
)
def test_one_word_deep_in_a_file_decides(write, encoding, word):
    text = f"{FILLER}7\t{word}\n8\tend"
    [path] = write(text.encode(encoding))
    assert streams.decode(path.read_bytes(), None)[-40:] == text[-40:]
    assert list(streams.read_lines(path, None))[-2] == f"7\t{word}"


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("gb18030", "中国 苹果 书 茶 刘德华 學習 红色 王菲 天門 李玟"),
        ("cp1252", "Rós múm Niño Lärm João Größe informação Zürich España déjà"),
    ],
)
def test_a_single_word_is_enough(encoding, words):
    for word in words.split():
        assert streams.decode(f"1,{word}\n".encode(encoding), None) == f"1,{word}\n"


@pytest.mark.parametrize("word", ["créé", "20°C", "CéU"])
def test_a_single_word_that_may_be_either_is_not_guessed(word):
    with pytest.raises(InputError, match="`encoding`"):
        streams.decode(f"1,{word}\n".encode("cp1252"), None)
