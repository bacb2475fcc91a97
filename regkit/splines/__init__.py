"""A penalised additive model with interactions, which tunes itself on the rows that it fits.

It is ridge regression on spline terms, with penalties that maximise the evidence (the marginal
likelihood). In the order of a fit:

basis         each feature's terms: a line and a cubic spline, or a category's indicators
design        a sample of the rows, and the Gram matrix of any terms
groups        terms that share a penalty, and which of them are worth computing
evidence      the ridge solution, and the search for its penalties
interactions  which pairs of features, and which triples, join the model
fit           the steps above, put together
model         the fitted function, and its stored form
effects       the fitted function as curves and surfaces to read
"""

from regkit.splines.effects import Effect
from regkit.splines.fit import fit_splines, lam_range
from regkit.splines.model import SplineFit

__all__ = ["Effect", "SplineFit", "fit_splines", "lam_range"]
