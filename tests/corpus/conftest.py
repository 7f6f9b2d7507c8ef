import pytest

from jaxgram import read_corpus


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Read text or bytes as a file of the given name."""
    folder = tmp_path_factory.mktemp("corpus")

    def read(content, name, **options):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_corpus(path, **options)

    return read
