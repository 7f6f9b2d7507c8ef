from . import lexicon as lexicon
from .corpus.reading import read_corpus as read_corpus
from .corpus.sample import sample_corpus as sample_corpus
from .corpus.sentence import Corpus as Corpus
from .corpus.sentence import Sentence as Sentence
from .corpus.tree import Tree as Tree
from .errors import InputError as InputError
from .errors import JaxgramError as JaxgramError
