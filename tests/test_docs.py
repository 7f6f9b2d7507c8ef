"""Each page's Python runs from top to bottom in an empty folder, as do docstrings' examples."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def having(pattern, files):
    found = [file for file in files if re.search(pattern, file.read_text("utf-8"))]
    return pytest.mark.parametrize("file", found, ids=lambda file: file.name)


@having(EXAMPLE, PAGES)
def test_examples_run(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(EXAMPLE.findall(file.read_text("utf-8"))), file.name, "exec"), {})


@having(r"\]\((?!http)", PAGES)
def test_links_lead_somewhere(file):
    for target in re.findall(r"\]\((?!http)([^)#]+)", file.read_text("utf-8")):
        assert (file.parent / target).exists()


@having(">>> ", sorted(ROOT.glob("jaxgram/**/*.py")))
def test_docstrings_tell_the_truth(file):
    module = importlib.import_module(".".join(file.relative_to(ROOT).with_suffix("").parts))
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
