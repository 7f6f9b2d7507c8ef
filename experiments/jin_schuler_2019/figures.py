"""The paper's Figures 2 to 7."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

import jaxgram as jg
from experiments.jin_schuler_2019.study import Outcome
from experiments.jin_schuler_2019.tables import correlation

# The paper's Penn tags, then their counterparts in UD.
_FUNCTION = (
    "CC DT IN MD PDT RP TO PRP PRP$ WDT WP WP$ WRB UH ADP AUX CCONJ CONJ DET INTJ PART PRON SCONJ"
)
_CONTENT = "JJ JJR JJS NN NNS NNP NNPS RB RBR RBS VB VBD VBG VBN VBP VBZ FW ADJ ADV NOUN PROPN VERB"
_CHOSEN = {
    "highest VAS": ("vas", 0),
    "highest LL": ("log_likelihood", 0),
    "lowest VAS": ("vas", -1),
}
_BLUE, _RED = "#2166ac", "#b2182b"


def all_figures(outcomes: Sequence[Outcome]) -> Iterator[tuple[int, Figure]]:
    for number, partition in [(2, "development"), (3, "test")]:
        if own := [o for o in outcomes if o.case.language.partition == partition]:
            yield number, recall_differences(own, partition)
    # As in the paper: English and French, and languages in which VAS predicts recall.
    telling = sorted(outcomes, key=lambda o: -np.nan_to_num(correlation(o, "vas").pearson))
    # Failing those, some in a script that the plots' font has.
    latin = sorted(telling, key=lambda o: max("".join(o.run.vocabulary.words[:10])) > "ɏ")
    examples = sorted(latin, key=lambda o: o.case.language.name not in ("English", "French"))
    main = min(examples, key=lambda o: o.case.language.name != "English")
    yield 4, function_to_content(main)
    yield 5, frequent_word_ratios(telling[:6])
    yield 6, frequent_words(examples[:2])
    yield 7, vas_by_length(main)


def recall_differences(outcomes: Sequence[Outcome], partition: str) -> Figure:
    figure, axes = _panels(f"Recall by VAS less recall by likelihood, {partition} partition")
    for axis, top in zip(axes, (1, 5), strict=True):
        gaps = [o.top_recall("vas", top) - o.top_recall("log_likelihood", top) for o in outcomes]
        colours = [_BLUE if gap > 0 else _RED for gap in gaps]
        axis.bar_label(axis.barh(_names(outcomes), gaps, color=colours), fmt="%.1f", fontsize=8)
        axis.axvline(0, color="black", linewidth=0.8)
        axis.set(title=f"top {top}", xlabel="points of recall", xmargin=0.15)
        axis.invert_yaxis()
    return figure


def function_to_content(outcome: Outcome) -> Figure:
    figure, (left, right) = _panels(f"Function and content words, {outcome.case.language.name}")
    kinds = set(_FUNCTION.split()), set(_CONTENT.split())
    counts = [
        [len(s), *(sum(map(k.__contains__, s.tags or ())) for k in kinds)]
        for s in outcome.case.gold
    ]
    length, function, content = np.array([row for row in counts if row[2]]).reshape(-1, 3).T
    label = "function words per content word"
    left.hist(function / content, bins=40, color=_BLUE)
    left.set(xlabel=label, ylabel="sentences")
    right.scatter(length, function / content, s=6, alpha=0.2, color=_BLUE)
    right.set(xlabel="sentence length", ylabel=label)
    return figure


def frequent_word_ratios(outcomes: Sequence[Outcome]) -> Figure:
    figure, axes = _panels(
        "Of the 50 commonest words: likelier under the highest VAS, over less so"
    )
    tables = [_word_probabilities(outcome, 50) for outcome in outcomes]
    for axis, rival in zip(axes, list(_CHOSEN)[1:], strict=True):
        gaps = [table["highest VAS"] - table[rival] for table in tables]
        wins, losses = np.array([[(gap > 0).sum(), (gap < 0).sum()] for gap in gaps]).T
        bars = axis.barh(_names(outcomes), wins / losses.clip(1), color=_BLUE)
        counts = [f"{w}/{n}" if w + n else "same run" for w, n in zip(wins, losses, strict=True)]
        axis.bar_label(bars, counts, fontsize=8)
        axis.axvline(1, color="black", linewidth=0.8)
        axis.set(title=f"against the {rival}", xlabel="ratio", xmargin=0.15)
    return figure


def frequent_words(outcomes: Sequence[Outcome]) -> Figure:
    figure, axes = _panels("Frequent words under their commonest category", len(outcomes))
    for axis, outcome in zip(axes, outcomes, strict=True):
        words = outcome.run.vocabulary.words[:10]
        for shift, (name, values) in enumerate(_word_probabilities(outcome, 10).items(), -1):
            axis.bar(np.arange(len(words)) + 0.27 * shift, values, 0.27, label=name)
        axis.set_xticks(range(len(words)), words, parse_math=False)
        axis.set(title=outcome.case.language.name, ylabel="probability of category → word")
        axis.legend()
    return figure


def vas_by_length(outcome: Outcome) -> Figure:
    figure, axes = _panels(f"Each sentence's term of VAS, {outcome.case.language.name}")
    for axis, name in zip(axes, ("highest VAS", "lowest VAS"), strict=True):
        rows = jg.score(outcome.chain(*_CHOSEN[name]), outcome.case.corpus)
        lengths, surprisals = np.array([(row.length, row.surprisal) for row in rows]).T
        terms = (surprisals - surprisals.mean()) ** 2
        axis.scatter(lengths, terms, s=6, alpha=0.2, color=_BLUE)
        axis.plot(*np.polynomial.Polynomial.fit(lengths, terms, 1).linspace(2), color=_RED)
        test = jg.correlate(lengths, terms)
        title = f"{name}: τ = {test.kendall:.2f}, p = {test.kendall_p:.2g}"
        axis.set(title=title, xlabel="sentence length", ylabel="squared deviation of surprisal")
    return figure


def _word_probabilities(outcome: Outcome, top: int) -> dict[str, np.ndarray]:
    """Under each chosen chain, the probability of each top word's commonest rule."""

    def of(chain: jg.Chain) -> np.ndarray:
        categories = np.argmax(chain.counts.lexical[:, :top], 0)
        return np.exp(chain.grammar.lexical[categories, np.arange(len(categories))])

    return {name: of(outcome.chain(*choice)) for name, choice in _CHOSEN.items()}


def _panels(title: str, count: int = 2) -> tuple[Figure, np.ndarray]:
    figure = Figure((5.5 * count, 4.5), layout="constrained")
    figure.suptitle(title)
    return figure, figure.subplots(1, count, squeeze=False)[0]


def _names(outcomes: Sequence[Outcome]) -> list[str]:
    return [outcome.case.language.name for outcome in outcomes]
