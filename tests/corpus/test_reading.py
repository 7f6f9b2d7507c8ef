import gc
import gzip
import io
import lzma

import nltk
import pytest

from jaxgram import InputError, JaxgramError, Tree, read_corpus, sample_corpus

FILES = {
    "a.txt": "the café opens\ndogs bark\n",
    "a.mrg": "( (S (NP (DT the) (NN café))\n  (VB opens)))\n(S (NN dogs) (VB bark))\n",
    "a.conllu": "# text = the café opens\n"
    "1\tthe\t_\tDET\t_\t_\t2\tdet\t_\t_\n"
    "2\tcafé\t_\tNOUN\t_\t_\t3\tnsubj\t_\t_\n"
    "3\topens\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n"
    "1\tdogs\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_\n"
    "2\tbark\t_\tVERB\t_\t_\t0\troot\t_\t_\n\n",
}
WORDS = [("the", "café", "opens"), ("dogs", "bark")]
HABITS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "runs of spaces": lambda text: text.replace(" ", " \t ").replace("\t", " \t\t "),
    "spaces for tabs": lambda text: text.replace("\t", "    "),
    "indented": lambda text: "  " + text.replace("\n", " \n\t"),
    "no final newline": str.rstrip,
}


def words(corpus):
    return [sentence.words for sentence in corpus]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("habit", HABITS)
def test_the_way_a_file_is_saved_changes_nothing(read, name, habit):
    clean = read(FILES[name], name)
    assert words(clean) == WORDS
    assert read(HABITS[habit](FILES[name]), name) == clean


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(("suffix", "compress"), [(".gz", gzip.compress), (".xz", lzma.compress)])
def test_compressed_files(read, name, suffix, compress):
    packed = compress(FILES[name].encode())
    assert words(read(packed, name + suffix)) == WORDS
    with pytest.raises(InputError, match="cannot be decompressed"):
        read(packed[:-9], name + suffix)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_other_encodings_name_the_option(read, name, encoding):
    content = FILES[name].encode(encoding)
    with pytest.raises(InputError, match=rf"{name}, line \d: .*--encoding"):
        read(content, name)
    assert words(read(content, name, encoding=encoding)) == WORDS


@pytest.mark.parametrize(("name", "format"), [("a.mrg", "brackets"), ("a.conllu", "conllu")])
def test_a_treebank_saved_as_text_names_the_option(read, name, format):
    with pytest.raises(InputError, match=f"--format {format}"):
        read(FILES[name], "treebank.txt")
    assert words(read(FILES[name], "treebank.txt", format=format)) == WORDS


@pytest.mark.parametrize("line", ["( see ( this ) ) .", "(a) first (b) then", "# 1 is a tag"])
def test_text_is_not_mistaken_for_a_treebank(read, line):
    assert words(read(line, "a.txt")) == [tuple(line.split())]


def test_folders_are_sorted_and_hold_only_their_treebanks(tmp_path):
    for name in ["b.txt", "a.txt", ".hidden", "README.md", "LICENSE"]:
        (tmp_path / name).write_text(name)
    assert words(read_corpus(tmp_path)) == [("a.txt",), ("b.txt",)]
    (tmp_path / "c.mrg").write_text("(X tree)")
    assert words(read_corpus(tmp_path)) == [("tree",)]


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FILES["a.txt"].encode())))
    assert words(read_corpus("-")) == WORDS


def test_python_objects():
    tree = Tree("S", [Tree("N", ["dogs"]), Tree("V", ["bark"])])
    with_trace = nltk.Tree.fromstring("( (S (N dogs) (V bark) (NP (-NONE- *))))")
    corpus = read_corpus([["dogs", "bark"], [], tree, with_trace])
    assert [sentence.tree for sentence in corpus] == [None, tree, tree]
    assert corpus.wordless == 1
    assert words(read_corpus(tree)) == words(read_corpus(with_trace)) == [("dogs", "bark")]


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ("missing.txt", {}, "missing.txt: no such file"),
        (["dogs bark"], {}, "list of words"),
        ([["dogs", 3]], {}, "sentence 1: words must be non-empty strings"),
        (None, {}, "words must be non-empty strings"),
        ([], {}, "no sentences"),
        (__file__, {"format": "xml"}, "--format must be one of"),
        (__file__, {"encoding": "runes"}, "--encoding runes"),
    ],
)
def test_bad_input(inputs, options, message):
    with pytest.raises(JaxgramError, match=message):
        read_corpus(inputs, **options)
    assert gc.isenabled()


def test_the_sample_depends_on_its_seed_alone():
    assert sample_corpus(20) == sample_corpus(50)[:20] != sample_corpus(20, seed=1)
