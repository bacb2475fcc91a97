"""What a trial's settings mean for its objective and for the preparation of its terms."""

from typing import Any, NamedTuple

from regkit.config.schema import Trial


class Preparation(NamedTuple):
    """Trials with equal preparations share their scaled terms."""

    scaling: str
    center: bool | str
    intercept: str  # free, penalised or none


def preparation(trial: Trial) -> Preparation:
    intercept = "penalised" if trial.penalize_intercept else "free"
    return Preparation(trial.scaling, trial.center, intercept if trial.fit_intercept else "none")


def is_least_squares(trial: Trial) -> bool:
    """Solved exactly, and without a penalty."""
    return trial.solver == "normal" and not trial.lam


def l1_share(trial: Trial) -> float:
    """The objective's ρ."""
    return {"lasso": 1.0, "elastic_net": trial.l1_ratio}.get(trial.penalty or "", 0.0)


def strengths(trial: Trial) -> tuple[float, float]:
    return strengths_at(trial.lam or 0.0, l1_share(trial))


def strengths_at(lam: Any, rho: float) -> tuple[Any, Any]:
    """τ and γ in J = ½‖Φw + b − y‖² + τ‖w‖₁ + γ/2·‖w‖², for one λ or an array of them."""
    return lam * rho / 2, lam * (1 - rho)
