"""A category's levels: learnt from the training rows, and matched in any other rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from regkit.data.columns import GAP, Labels, plain_number
from regkit.support.arrays import Array
from regkit.support.text import tidy

UNSEEN = -2  # beside GAP, the code of a level that training did not see
MISSING_LEVEL = "(missing)"


@dataclass(frozen=True)
class Category:
    """The first level is the reference, and each other level has an indicator.

    Attributes
    ----------
    levels
        None, which comes last, is the level of the gaps under `missing=median`.
    shares
        Each level's share of the training rows' weight. An unseen level has these as its
        indicators, which gives it the average of the levels' effects.
    counts
        Each level's training rows. Empty for a model stored in format 1.
    any_spelling
        Whether `Oak` and `oak.` mean `oak`, as they do in a text file.
    by_value
        Whether the levels were numbers, so that `4.0` and `04` mean `4`.
    gap_is_unseen
        Whether a gap that has no level of its own counts as an unseen level.
    """

    levels: Sequence[str | None]
    shares: Sequence[float]
    counts: Sequence[int]
    any_spelling: bool
    by_value: bool
    gap_is_unseen: bool

    @classmethod
    def learn(
        cls, labels: Labels, weights: Array | None, any_spelling: bool, keep_gaps: bool
    ) -> "Category":
        """From the training rows' labels, and their weights."""
        present = np.flatnonzero(labels.counts).tolist()
        if any_spelling:
            by_use = sorted(present, key=lambda code: (labels.counts[code], labels.values[code]))
            present = list({spelling_key(labels.values[code]): code for code in by_use}.values())
        if labels.kind == "categories":
            levels: list[str | None] = [labels.values[code] for code in sorted(present)]
        else:
            levels = list(_in_natural_order([labels.values[code] for code in present]))
        if keep_gaps and (labels.codes == GAP).any():
            levels.append(None)
        flags = any_spelling, labels.by_value, keep_gaps
        codes = cls(levels, (), (), *flags).codes(labels)
        known = codes >= 0
        totals = np.bincount(codes[known], None if weights is None else weights[known], len(levels))
        counts = np.bincount(codes[known], minlength=len(levels))
        return cls(levels, (totals / (totals.sum() or 1)).tolist(), counts.tolist(), *flags)

    @property
    def names(self) -> list[str]:
        return [MISSING_LEVEL if level is None else level for level in self.levels]

    def codes(self, labels: Labels, any_spelling: bool = False) -> Array:
        """Each row's index among the levels, or UNSEEN, or GAP."""
        keys: list[Callable[[str], Hashable]] = [str]
        if any_spelling or self.any_spelling:
            keys.append(spelling_key)
        if labels.by_value or self.by_value:
            keys.append(plain_number)
        codes = np.full(len(labels.values), UNSEEN)
        for key in keys:
            if len(unmatched := np.flatnonzero(codes == UNSEEN)):
                index = self._index_by(key)
                codes[unmatched] = [index.get(key(labels.values[i]), UNSEEN) for i in unmatched]
        if None in self.levels:
            return labels.by_row(codes, len(self.levels) - 1)
        return labels.by_row(codes, UNSEEN if self.gap_is_unseen else GAP)

    def indicators(self, codes: Array, zeros: Array | None = None) -> Array:
        """(rows, levels − 1), with NaN for a gap. They are written into `zeros`, if given."""
        matrix = np.zeros((len(codes), len(self.levels) - 1)) if zeros is None else zeros
        rows = np.flatnonzero(codes > 0)
        matrix[rows, codes[rows] - 1] = 1
        matrix[codes == UNSEEN] = self.shares[1:]
        matrix[codes == GAP] = np.nan
        return matrix

    def _index_by(self, key: Callable[[str], Hashable]) -> dict[Hashable, int]:
        """A key that two levels share, as 3.1 and 3.10 share a value, matches neither."""
        keys = [None if level is None else key(level) for level in self.levels]
        uses = Counter(keys)
        return {own: code for code, own in enumerate(keys) if own is not None and uses[own] == 1}


def spelling_key(text: str) -> str:
    """The same for spellings of one word: `oak`, `Oak`, `OAK` and `oak.`, or `4` and `4.0`.

    Case counts in short words and in mixed ones, such as the genotypes `AA` and `Aa`.
    """
    text = unicodedata.normalize("NFKC", tidy(text))
    if re.fullmatch(r"-?\d+\.0", text):
        return text[:-2]
    text = text.removesuffix(".") if text[:-1].isalpha() else text
    styled = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return text.casefold() if styled and len(text) > 2 else text


def _in_natural_order(levels: list[str]) -> list[str]:
    values = [plain_number(level) for level in levels]
    if None in values:
        return sorted(levels)
    return [level for _, level in sorted(zip(values, levels, strict=True))]
