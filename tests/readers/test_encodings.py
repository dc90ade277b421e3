import pytest

from uniz_pipeline.readers import streams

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
