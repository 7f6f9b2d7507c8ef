import csv
import gzip

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxgram as jg
from jaxgram.lexicon.entries import MAX_FRAME_LENGTH, Entry

TABLE = "fund\tTO _ NP\nmerge\tNP _ PP .\n"
ENTRIES = [Entry("fund", "TO _ NP"), Entry("merge", "NP _ PP .")]

characters = st.characters(codec="utf-8", exclude_characters="\0")
words = st.text(characters, min_size=1) | st.sampled_from(
    ["word", "-SP-", "a b", '"', '"a""b"', "#", "_"]
)
symbols = st.sampled_from(['"', "-LRB-", "''"]) | st.text(
    characters, min_size=1, max_size=5
).filter(lambda text: text.split() == [text] != ["_"] and '"' not in text)
sides = st.lists(symbols, max_size=4)
frames = st.builds(lambda left, right: " ".join([*left, "_", *right]), sides, sides)
# A number in the third column is taken for a count, and refused.
categories = symbols.filter(lambda text: any(map(str.isalpha, text)) or not text[-1].isdigit())
tables = st.lists(
    st.builds(Entry, words, frames, st.just("S") | categories), min_size=1, max_size=5
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("entries") / "entries.tsv"


@given(tables)
def test_written_entries_are_read_back(path, entries):
    jg.lexicon.write_entries(entries, path)
    assert jg.lexicon.read_entries(path) == entries


@given(st.text('ab_ \t\n\r"S', max_size=30) | st.text(characters))
def test_any_text_is_read_or_refused_in_one_line(path, text):
    path.write_text(text, encoding="utf-8")
    try:
        entries = jg.lexicon.read_entries(path)
    except jg.InputError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
    else:
        assert all(entry.word and entry.symbols.count("_") == 1 for entry in entries)


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace("\n", "\r\n"),
        "\ufeff" + TABLE,
        "\n" + TABLE.replace("\n", "\n \n\t\n"),
        TABLE.replace(" ", "   ").replace("\t", " \t\t "),
        TABLE.replace("\n", "\t\n"),
        TABLE.rstrip(),
        "word\tframe\n" + TABLE,
        TABLE.replace("\n", "\tS\n"),
        "word\t\tframe\n" + TABLE,
        "Frame\tNotes\tWord\nTO _ NP\t\tfund\nNP _ PP .\trare\tmerge\n",
    ],
)
def test_layout_changes_nothing(path, text):
    path.write_bytes(text.encode())
    assert jg.lexicon.read_entries(path) == ENTRIES


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(("header", "index"), [(True, True), (True, False), (False, False)])
def test_tables_saved_by_pandas(path, quoting, header, index):
    entries = [*ENTRIES, Entry('"it\'s"', "_"), Entry("said", '" S " NP _'), Entry('"', '" _ "')]
    pd.DataFrame(entries).to_csv(path, sep="\t", quoting=quoting, header=header, index=index)
    assert jg.lexicon.read_entries(path) == entries


def test_quotation_marks_that_are_text_are_kept(path):
    path.write_text('"it\'s"\t" S _ "\n')
    assert jg.lexicon.read_entries(path) == [Entry('"it\'s"', '" S _ "')]


@pytest.mark.parametrize("row", ["fund\tTO _\tNP", "\tTO _ NP", "fund"])
def test_a_row_must_fit_its_header(path, row):
    path.write_text(f"word\tframe\n{row}\n")
    with pytest.raises(jg.InputError, match=r"line 2: .* header"):
        jg.lexicon.read_entries(path)


def test_compressed_table(tmp_path):
    (tmp_path / "e.tsv.gz").write_bytes(gzip.compress(TABLE.encode()))
    assert jg.lexicon.read_entries(tmp_path / "e.tsv.gz") == ENTRIES


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("fund TO _ NP", "tabs between them"),
        ("fund\tTO NP", "exactly one _"),
        ("fund\t_ _", "exactly one _"),
        ("fund\t_\tS\t3", "4 column"),
        ("fund\tTO _\tNP PP", "not a single symbol"),
        ("fund\tTO _ NP\t12", "repeat the row"),
        ("fund\tTO _ NP\t-3.5", "repeat the row"),
        ('fund\t"TO _\tNP"', "has a tab in it"),
        ("word\tframe\tcount", "repeat each row"),
        ("fund\t_" + " NP" * MAX_FRAME_LENGTH, f"the limit is {MAX_FRAME_LENGTH}"),
    ],
)
def test_a_bad_row_is_named(path, row, cause):
    path.write_text(f"{TABLE}\n{row}\n")
    with pytest.raises(jg.InputError, match=f"entries.tsv, line 4: .*{cause}"):
        jg.lexicon.read_entries(path)


def test_empty_and_misencoded_tables(path):
    path.write_text("\n")
    with pytest.raises(jg.InputError, match="no entries"):
        jg.lexicon.read_entries(path)
    path.write_bytes("créé\t_\n".encode("latin-1"))
    with pytest.raises(jg.InputError, match="--encoding"):
        jg.lexicon.read_entries(path)
    assert jg.lexicon.read_entries(path, encoding="latin-1") == [Entry("créé", "_")]


@pytest.mark.parametrize("rows", [jg.sample_corpus(2), ["fund"], [("", "_")], [("fund", 3)]])
def test_rows_that_are_not_entries_are_refused(rows):
    with pytest.raises(jg.JaxgramError, match=r"entry 1: .* \(word, frame\) pair"):
        jg.lexicon.read_entries(rows)


def test_entries_in_a_notebook():
    entries = jg.lexicon.read_entries(ENTRIES)
    assert repr(entries) == "<Entries: 2 entries, 2 words, 2 frames>"
    table = pd.DataFrame(entries)
    assert list(table.columns) == ["word", "frame", "category"]
    assert jg.lexicon.read_entries(table.itertuples(index=False)) == ENTRIES
