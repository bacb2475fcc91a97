"""What a trial's settings mean for J = ½‖Φw + b − y‖² + τ‖w‖₁ + γ/2·‖w‖²."""

from typing import Any

from regkit.config.trial import Trial


def l1_share(trial: Trial) -> float:
    """ρ, the share of λ that goes to the L1 term."""
    if trial.penalty == "elastic_net":
        return float(trial.l1_ratio)
    return 1.0 if trial.penalty == "lasso" else 0.0


def strengths(trial: Trial) -> tuple[float, float]:
    """τ and γ, the strengths of the L1 and the L2 term."""
    return strengths_at(trial.lam or 0.0, l1_share(trial))


def strengths_at(lam: Any, rho: float) -> tuple[Any, Any]:
    """τ = λρ/2 and γ = λ(1 − ρ), for one λ or an array of them."""
    return lam * rho / 2, lam * (1 - rho)
