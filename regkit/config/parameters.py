"""The parameters of the built-in models. Each family names those that it reads.

They are declared apart from the families so that `regkit --help` need not import NumPy.
"""

from dataclasses import dataclass
from typing import Any

from regkit.config import values as kinds
from regkit.config.setting import Setting, setting, settings_of
from regkit.config.solver_choice import SOLVER
from regkit.config.values import choice, integer

PENALTIES = ("ridge", "lasso", "elastic_net")


@dataclass(eq=False, kw_only=True)
class ModelParameters:
    """The model"""

    solver: Any = setting(
        "auto",
        SOLVER,
        "normal, cd, gd, minibatch, sgd, knn, kernel, boosting, forest, a file in solver/, or a"
        " regressor's class path. auto is normal, or cd under an L1 penalty.",
    )
    basis: str = setting(
        "polynomial",
        choice("polynomial", "spline"),
        "spline is a smooth curve for each feature, and surfaces for some pairs.",
    )
    degree: int = setting(1, integer(0, 60), "Polynomial degree; 0 is the intercept alone.")
    knots: Any = setting("auto", integer(2, 200).otherwise("auto"), "The most knots of a spline.")
    pairs: Any = setting(
        "auto", integer(0).otherwise("auto"), "The most interactions of splines; 0 is additive."
    )
    target_transform: str = setting(
        "none",
        choice("none", "log", "sqrt"),
        "Fit this function of the target. Scores and predictions stay in the target's units.",
    )
    penalty: str | None = setting(
        None, choice(*PENALTIES), "The penalty; alone, it means lam=auto."
    )
    lam: Any = setting(
        None,
        kinds.NON_NEGATIVE.otherwise("auto"),
        "The penalty's strength λ; alone, it is ridge. Unset, splines choose their own smoothness.",
        log_scale=True,
    )
    l1_ratio: float = setting(0.5, kinds.RATIO, "The elastic net's share ρ of L1.")
    scaling: str = setting(
        "standard", choice("standard", "minmax", "none"), "How each term or feature is scaled."
    )
    center: bool | str = setting(
        "auto", kinds.FLAG.otherwise("auto"), "Subtract a feature's mean before expansion."
    )
    fit_intercept: bool = setting(True, kinds.FLAG, "Fit an intercept.")
    penalize_intercept: bool = setting(False, kinds.FLAG, "Penalise the intercept too.")


@dataclass(eq=False, kw_only=True)
class DescentParameters:
    """Descent: gd, minibatch and sgd"""

    lr: Any = setting(
        "auto", kinds.POSITIVE.otherwise("auto"), "The learning rate α.", log_scale=True
    )
    momentum: float = setting(
        0.0, kinds.SHARE, "The heavy ball's β: each step also repeats this share of the last."
    )
    batch_size: int = setting(32, integer(1), "Rows in a mini-batch.")
    epochs: Any = setting("auto", integer(1).otherwise("auto"), "The most passes over the rows.")
    tol: Any = setting(
        "auto", kinds.NON_NEGATIVE.otherwise("auto"), "Stop below this; 0 runs every epoch."
    )
    stop: str = setting(
        "gradient",
        choice("gradient", "weights", "validation"),
        "What tol bounds: the gradient, or the weights' change. validation also stops early, and"
        " keeps the epoch that is best on rows set aside.",
    )
    stop_size: float = setting(
        0.2, kinds.PART, "The share of a fit's rows that stop=validation sets aside."
    )
    patience: int = setting(20, integer(1), "How many epochs stop=validation waits for a new best.")
    schedule: str = setting(
        "auto",
        choice("auto", "constant", "inverse", "inverse_sqrt", "exponential"),
        "How the rate falls by epoch.",
    )
    decay: Any = setting("auto", kinds.NON_NEGATIVE.otherwise("auto"), "How fast it falls.")
    init: Any = setting(
        "zeros",
        kinds.WEIGHTS.otherwise("zeros", "random"),
        "The starting weights of the scaled terms; a list has the intercept first.",
    )
    reduction: str = setting("mean", choice("mean", "sum"), "A batch's mean or summed gradient.")
    shuffle: bool = setting(True, kinds.FLAG, "Reshuffle the rows every epoch.")


@dataclass(eq=False, kw_only=True)
class NeighborParameters:
    """Averages of nearby rows: knn and kernel"""

    neighbors: int = setting(5, integer(1), "The k of k nearest neighbours.")
    metric: str = setting(
        "euclidean", choice("euclidean", "manhattan", "chebyshev"), "The distance between rows."
    )
    weighting: str = setting("uniform", choice("uniform", "distance"), "Weights of the neighbours.")
    bandwidth: float = setting(0.5, kinds.POSITIVE, "The kernel's width, in scaled units.")


PARAMETER_SECTIONS: dict[type, list[Setting]] = {
    section: settings_of(section)
    for section in (ModelParameters, DescentParameters, NeighborParameters)
}
PARAMETERS = {entry.name: entry for entries in PARAMETER_SECTIONS.values() for entry in entries}


def built_in(*names: str) -> tuple[Setting, ...]:
    """These parameters, for a family to read under their plain names."""
    return tuple(PARAMETERS[name] for name in names)
