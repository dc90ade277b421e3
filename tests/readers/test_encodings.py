from itertools import combinations

import pytest

from uniz_pipeline.tables import streams
from uniz_pipeline.tables.read import ReadOptions
from uniz_pipeline.tables.streams import read_lines

FILLER = "".join(f"{n}\thttp://example.org/{n}\n" for n in range(50_000))


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("utf-8", word) for word in ["é", "北", "£5", "😀", "Ã©"]),
        *(("cp1252", word) for word in ["Müller", "café"]),
        *((encoding, "José 北京") for encoding in ["utf-16", "utf-16-le", "utf-16-be"]),
    ],
)
def test_one_word_deep_in_a_file_is_read(write, encoding, word):
    text = f"{FILLER}7\t{word}\n8\tend"
    [path] = write(text.encode(encoding))
    assert streams.decode(path.read_bytes(), None)[-40:] == text[-40:]
    assert list(streams.read_lines(path, None))[-2] == f"7\t{word}"


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [
        ("cp1250", "Bożena,książka kucharska|Michał,łyżka stołowa|Józef,świeży chleb"),
        ("cp1251", "анна,красный чайник|борис,садовая лопата|вера,глиняная кружка"),
        ("cp1252", "José,crème brûlée|Jürgen,Käsespätzle|João,pão de açúcar"),
        ("cp1254", "Gülşen,kırmızı çaydanlık|Doğan,bahçe küreği|Barış,sıcak ekmek"),
        ("shift_jis", "山田,赤いやかん|高橋,庭のシャベル|伊藤,陶器のマグカップ"),
        ("big5", "張志明,紅色的水壺|李淑芬,花園用的鏟子|黃建國,陶瓷馬克杯"),
        ("gb18030", "张伟,红色的水壶|李娜,花园用的铲子|王芳,陶瓷马克杯"),
        ("euc_kr", "민수,빨간 주전자|지영,정원용 삽|철수,도자기 머그컵"),
    ],
)
def test_a_legacy_encoding_is_read_and_named(edges, notes, encoding, rows):
    data = rows.replace("|", "\n").encode(encoding)
    found = edges(data)
    assert [",".join(row[:2]) for row in found[0]] == rows.split("|")
    [said] = notes
    assert said.startswith("data.txt: read as ")
    named = said.split()[3].rstrip(".")
    assert edges(data, options=ReadOptions(encoding=named)) == found


def test_a_few_western_names_are_not_taken_for_an_old_mac_s(write):
    names = ["Björk", "Sigur Rós", "Mötley Crüe", "Céline", "Maná", "Röyksopp", "Ólafur"]
    for pair in combinations(names, 2):
        text = "".join(f"u{n},{name}\n" for n, name in enumerate([*pair, "The Band"] * 3))
        [path] = write(text.encode("cp1252"))
        assert list(read_lines(path, None)) == text.splitlines()


def test_nothing_is_said_of_utf_8_or_of_an_encoding_that_was_set(edges, notes):
    edges("1,é\n")
    edges("\ufeff1,é\n")
    edges("1,é\n".encode("cp1252"), options=ReadOptions(encoding="cp1252"))
    assert notes == []
