import json

import pytest
import typer
from typer.testing import CliRunner

import jaxgram as jg
from jaxgram.cli import treebanks

app = typer.Typer()
app.command()(treebanks.evaluate)
app.command()(treebanks.convert)


@pytest.fixture(autouse=True)
def gold_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    jg.convert(jg.sample_corpus(30), to="brackets").save("a.mrg")
    (tmp_path / "b.mrg").write_text("( (CODE x))\n(S (N café) (V opens))\n", "utf-8")


def run(command, stdin=None):
    return CliRunner().invoke(app, command, input=stdin, catch_exceptions=False)


def test_converted_gold_scores_full_marks_from_standard_input():
    converted = run("convert a.mrg b.mrg --to brackets")
    assert converted.stderr == "Sentences left out: 1 with no words\n"
    scores = json.loads(run("evaluate --gold a.mrg b.mrg --pred - --json", converted.stdout).stdout)
    keys = ["recall", "precision", "f1", "sentences", "skipped", "protocol"]
    assert [scores[key] for key in keys] == [100, 100, 100, 31, 1, "jin2019"]


def test_compare_gives_what_python_gives():
    command = "evaluate --gold a.mrg --baseline right --compare a.mrg"
    scores = jg.evaluate("a.mrg", baseline="right")
    test = jg.permutation_test(scores, jg.evaluate("a.mrg", "a.mrg"))
    assert json.loads(run(f"{command} --json").stdout)["compare"]["p_value"] == test.p_value
    assert run(command).stdout == f"{scores}\ncompare    {test}\n"


def test_tables():
    printed = run("evaluate --gold a.mrg --pred a.mrg --protocol evalb --by-label").stdout
    rows = [line.split() for line in printed.splitlines()]
    assert ["complete", "match", "100.00", "100.00"] in rows
    assert ["label", "gold", "matched", "recall"] in rows


def test_predictions_have_an_encoding_of_their_own():
    command, tree = "evaluate --gold b.mrg --pred -", "(S café opens)".encode("latin-1")
    with pytest.raises(jg.InputError, match=r"standard input, line 1: .*--pred-encoding"):
        run(command, tree)
    assert "100.00" in run(f"{command} --pred-encoding latin-1", tree).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--gold a.mrg", "either --pred"),
        ("--gold a.mrg --pred a.mrg --baseline left", "either --pred"),
        ("--gold - --pred -", "only one input"),
    ],
)
def test_impossible_options(options, message):
    with pytest.raises(jg.JaxgramError, match=message):
        run(f"evaluate {options}")
