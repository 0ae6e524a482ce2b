import pandas as pd
import pytest

from kwsdev.errors import KwsdevError
from kwsdev.fairness import read_predictions
from kwsdev.tables import read_table, write_table

CLEAN = "label,prediction,speaker,gender\nNA,NA,007,female\nnull,no,7,male\nno,no,7,male\n007,NA,8,male\n"
VARIANTS = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("label,prediction", "Label,PREDICTION"),
    "value case": CLEAN.replace("no,no,7,male", "no,No,7,MALE"),
    "a full stop": CLEAN.replace("8,male", "8,male."),
    "a whole number with a point": CLEAN.replace("no,no,7,", "no,no,7.0,"),
    "invisible marks": CLEAN.replace("8,male", "8,\u200emale").replace("gender", "gender\u200b"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Results, March\n\nsep=,\n" + CLEAN,
    "index": "".join(f"{number or ''},{line}\n" for number, line in enumerate(CLEAN.splitlines())),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "two files joined": CLEAN.replace("no,no", "label,prediction,speaker,gender\nno,no"),
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "p.csv").write_bytes(text.encode(encoding))
    return read_predictions(tmp_path / "p.csv")


def test_values_stay_as_written(tmp_path):
    table = read(tmp_path, CLEAN)
    assert list(table["label"]) == ["NA", "null", "no", "007"]
    assert list(table["speaker"]) == ["007", "7", "7", "8"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, variant):
    pd.testing.assert_frame_equal(read(tmp_path, VARIANTS[variant]), read(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column named label, prediction"),
        ("label,guess,speaker\na,a,1\n", "no column named prediction. Its header has: label, guess, speaker"),
        ("label,prediction\n", "no rows"),
        ("label,prediction,Label\na,a,a\n", "more than one column named label"),
        ("label,prediction\na,a\na,b,c\n", "line 3, has 3 cells"),
        ("label,prediction\na,a\n\nb,\n", "no prediction on line 4"),
        ('label,prediction,gender\na,a,"male\na,a,male\n', "unclosed quote"),
        ("label,prediction\none,1\ntwo,2\n", "Write both columns the same way"),
        ("label,prediction\n-,-\na,a\n", "line 2, looks like a row of units"),
        ("label,prediction,stage\na,a,float\na,a,int8\n", "Choose one with --stage"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(KwsdevError, match=cause) as error:
        read(tmp_path, text)
    assert "p.csv" in str(error.value)


def test_another_encoding_is_refused_with_the_way_out(tmp_path):
    with pytest.raises(KwsdevError, match="Save it as UTF-8"):
        read(tmp_path, CLEAN, "utf-16")


def test_text_is_no_formula_and_reads_back_unchanged(tmp_path):
    texts = ["=1+1", "+a", "-b", "@c", "'=d", "'e", 'f"g', "h,i", "j\nk", "نعم"]
    write_table(pd.DataFrame({"label": texts, "=x": -1.5}), tmp_path / "t.csv")
    raw = pd.read_csv(tmp_path / "t.csv")
    assert not any(text[0] in "=+-@" for text in [*raw["label"], *raw.columns])
    table = read_table(tmp_path / "t.csv", ["label"])
    assert list(table["label"]) == texts
    assert set(table["=x"]) == {"-1.5"}
