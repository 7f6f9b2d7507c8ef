"""The experiments of Eisner (2002), from a treebank to its tables."""
