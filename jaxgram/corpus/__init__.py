"""Sentences, trees and vocabularies, and the files that hold them."""

from jaxgram.corpus.sentence import Corpus, Sentence
from jaxgram.corpus.tree import Tree

__all__ = ["Corpus", "Sentence", "Tree"]
