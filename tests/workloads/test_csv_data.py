import re

import numpy as np
import pytest

from harness.errors import UsageError
from harness.workloads.network.csv_data import read_dataset
from harness.workloads.network.settings import NetworkSettings

PLAIN = "size,weight,kind\n1.5,10,cat\n2.5,-20,dog\n4,3e1,cat\n0.5,45,émeu bleu\n"
VALUES = np.array([[1.5, 10], [2.5, -20], [4, 30], [0.5, 45]])


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, target="kind", **choice):
        path = tmp_path / "pets.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(path, target, **choice)

    return read


def each_line(template):
    return "".join(template.format(line) + "\n" for line in PLAIN.splitlines())


def with_column(name, *cells):
    lines = zip([name, *cells], PLAIN.splitlines(), strict=True)
    return "".join(f"{cell},{line}\n" for cell, line in lines)


COMMAS = PLAIN.replace(",", ";").replace(".", ",")
SAME = {
    "title": "Pets, by kind\n\n" + PLAIN,
    "padded notes that name the target": 'kind,,\nLabel:,kind,\n"By A, B",2024,\n,,\n' + PLAIN,
    "notes wider than the table": "By A, B, C, D, E\n" + PLAIN,
    "sep": "sep=;\n" + PLAIN.replace(",", ";"),
    "decimal commas": COMMAS,
    "decimal commas and tabs": COMMAS.replace(";", "\t"),
    "decimal commas in quotes": re.sub(r"(\d)\.5", r'"\1,500"', PLAIN),
    "minus sign": PLAIN.replace("-", "\N{MINUS SIGN}"),
    "index": with_column("", 0, 1, 2, 3),
    "index of joined frames": with_column("", 7, 1, 0, 1),
    "index read and saved again": with_column(",Unnamed: 0", "0,0", "1,1", "2,2", "3,3"),
    "row names": with_column('""', *"abcd"),
    "Id": with_column("Id", 1, 2, 3, 4),
    "shuffled ids": with_column("PetID", 31, 7, 12, 90),
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "bom": "\ufeff" + PLAIN,
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "blank lines": "\n\n" + each_line("{}\n\n  "),
    "rows of empty cells": each_line(",,\n{}"),
    "no last newline": PLAIN.rstrip(),
    "letter case": PLAIN.replace("kind", "KIND"),
    "padding": PLAIN.replace(",", " , "),
    "quotes": each_line('"{}"').replace(",", '","'),
    "trailing delimiters": each_line("{},,"),
    "trailing delimiter under the header": each_line("{},").replace("kind,", "kind"),
    "empty first column": each_line(",{}"),
    "decomposed accent and no-break space": PLAIN.replace("émeu ", "e\u0301meu\xa0"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_the_way_a_file_was_saved_makes_no_difference(read, content):
    table = read(content)
    assert table.columns == ("size", "weight")
    assert table.classes == ("cat", "dog", "émeu bleu")
    assert table.labels.tolist() == [0, 1, 0, 2]
    np.testing.assert_allclose(table.features, (VALUES - VALUES.mean(0)) / VALUES.std(0))
    np.testing.assert_allclose(table.features * table.scale + table.mean, VALUES)
    assert (table.name, str(table)) == ("pets.csv", "pets.csv")


REFUSED = [
    (PLAIN.replace("-20", ""), "row 3, column 'weight', is empty"),
    ("\n" + each_line("{}\n").replace("-20", ""), "row 6, column 'weight', is empty"),
    (PLAIN.replace("-20", "heavy"), "row 3, column 'weight', is 'heavy'"),
    (PLAIN.replace("-20", "NaN"), "row 3, column 'weight', is 'NaN'"),
    (PLAIN.replace("-20", "1e999"), "row 3, column 'weight', .* finite"),
    (PLAIN.replace("dog", " "), "row 3, column 'kind', has no label"),
    (PLAIN.replace("3e1,cat", "3e1,Cat"), "row 4, column 'kind', is 'Cat', so like 'cat'"),
    (PLAIN.replace("3e1,cat", "3e1,cat."), "row 4, column 'kind', is 'cat.', so like 'cat'"),
    (PLAIN.replace(",dog", ""), "row 3, column 'kind', has no label"),
    ("a,kind\n1,0\n2,NA\n3,1\n", "row 3, column 'kind', has no label"),
    ("a;kind\n980;x\n1,250;y\n", "row 3, column 'a', is '1,250', .* decimals or thousands"),
    (COMMAS.replace("-20", "1.250"), "row 3, column 'weight', is '1.250', .* or thousands"),
    (COMMAS.replace("0,5", "big"), "row 5, column 'size', is 'big'"),
    (with_column("remarks", "shy", "", "", ""), "row 2, column 'remarks', .* --ignore"),
    (PLAIN.replace(".", ","), "row 2 has more cells .* decimal comma"),
    (PLAIN.replace("10,cat", "10,cat,,7"), "row 2 has more cells"),
    ("\n" + each_line("{}\n").replace("dog", "dog,,7"), "row 6 has more cells"),
    (PLAIN.replace("dog", '"dog'), "row 3 opens a quote"),
    (PLAIN.replace("dog", '"dog').replace("bleu", 'bleu"'), "row 3, .* several lines"),
    ("Pets\n\n" + PLAIN.replace("-20", "x"), "row 5, column 'weight', is 'x'"),
    ("Pets\n\n" + PLAIN.replace("kind", "kinds"), "did you mean 'kinds'"),
    (PLAIN.replace("size", ""), "column 1 has a value in row 2 but no name"),
    (PLAIN.replace("size", "kind"), "2 columns are called 'kind'"),
    (PLAIN.replace("kind", "kinds"), "did you mean 'kinds'"),
    (PLAIN.replace(",", " "), "columns must be separated by"),
    ("a,kind\n1,cat\n2,cat\n", "column 'kind' has a single class, 'cat'"),
    ("a,kind\n" + "".join(f"1,{n}.5\n" for n in range(30)), "30 different values in 30 rows"),
    ("kind\ncat\ndog\n", "no column of features"),
    ("a,kind\n\n", "no rows"),
    ("a,kind", "no rows"),
    ("", "is empty"),
    (PLAIN.encode("latin-1"), "not UTF-8"),
    (PLAIN.replace("-20", "-2\x000"), "NUL"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[text for _, text in REFUSED])
def test_a_bad_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(UsageError, match=f"pets.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize("name", ["absent.csv", "."])
def test_an_unreadable_path_is_refused(tmp_path, name):
    with pytest.raises(UsageError, match="Cannot read"):
        read_dataset(tmp_path / name, "kind")


@pytest.mark.parametrize(
    ("written", "classes", "labels"),
    [
        (["10", "2", "2.0", "-1"], ("-1", "2", "10"), [2, 1, 1, 0]),
        (["1.1", "1.10"], ("1.1", "1.10"), [0, 1]),
        (["None", "NA", "#1"], ("#1", "NA", "None"), [2, 1, 0]),
        (['"a, b"', "B", "a"], ("B", "a", "a, b"), [2, 0, 1]),
    ],
)
def test_labels_keep_their_meaning(read, written, classes, labels):
    table = read("kind,a\n" + "".join(f"{label},1\n" for label in written))
    assert (table.classes, table.labels.tolist()) == (classes, labels)


def test_an_exact_name_wins_over_another_letter_case(read):
    assert read("Y,y\n1,a\n2,b\n", "y").columns == ("Y",)


@pytest.mark.parametrize(
    "pair", ["1e300,3e300", "1e-300,3e-300", "False,True", f"0.{'0' * 20}1,0.{'0' * 20}2"]
)
def test_any_scale_is_standardised_and_a_constant_becomes_zero(read, pair):
    low, high = pair.split(",")
    table = read(f"a,b,kind\n{low},0.1,x\n\n{high},0.1,y\n")
    np.testing.assert_allclose(table.features, [[-1, 0], [1, 0]])


def test_a_large_file_loses_no_row_and_names_a_late_fault(read):
    content = "a,kind\n" + "1,x\n2,y\n" * 150_000
    assert np.bincount(read(content).labels).tolist() == [150_000, 150_000]
    with pytest.raises(UsageError, match="row 300002, column 'a', is 'two'"):
        read(content + "two,y\n")


@pytest.mark.parametrize("content", [PLAIN, with_column("", 0, 1, 2, 3)])
def test_a_row_of_data_is_not_taken_for_the_header(read, content):
    with pytest.raises(UsageError, match="no column called 'cat'"):
        read(content, "cat")


@pytest.mark.parametrize("cells", ["1\xa0250,5\t2,5", "1.250,5\t2,5", "1250,500\t2,500"])
def test_a_cell_that_shows_its_decimal_mark_settles_the_others(read, cells):
    assert read(f"a\tb\tkind\n{cells}\tx\n{cells}\ty\n").mean.tolist() == [1250.5, 2.5]


def test_columns_are_chosen_or_left_out(read):
    content = with_column("Id,remarks", "1,shy", "2,", '3,"1,5"', "4,")
    assert read(content, ignore=["Remarks"]).columns == ("size", "weight")
    chosen = read(content, features=["weight", "id"])
    assert (chosen.columns, chosen.mean.tolist()) == (("weight", "Id"), [16.25, 2.5])
    with pytest.raises(UsageError, match="did you mean 'remarks'"):
        read(content, ignore=["remark"])


def test_a_column_that_counts_the_rows_is_never_learnt_from_silently(read):
    assert read(with_column("Id", 1, 2, 3, 4)).notes == ("Left out: Id, which names the rows.",)
    years = read(with_column("year", 2001, 2002, 2003, 2004))
    assert years.columns[0] == "year"
    assert "year counts the rows" in years.notes[0]
    assert read(with_column("shop_id", 1, 1, 2, 3)).columns[0] == "shop_id"


def test_the_choice_of_columns_is_a_setting_that_replays(read):
    read(PLAIN.replace("size", '"size, cm"'))
    settings = NetworkSettings(data="pets.csv", target="kind", features='"size, cm", weight')
    assert settings.data.columns == ("size, cm", "weight")
    assert settings.words("train")[-2:] == ["--features", '"size, cm",weight']
    with pytest.raises(UsageError, match="columns of --data"):
        NetworkSettings(ignore="Id")
