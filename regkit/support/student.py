"""Student's t distribution. Importing SciPy's would take longer than a small sweep does."""

from math import exp, isinf, isnan, lgamma, log, log1p, pi

MOST_STEPS = 1000
TOLERANCE = 1e-14


def p_value(t: float, dof: float) -> float:
    """P(|T| ≥ |t|), which is the incomplete beta function Iₓ(dof/2, ½) at x = dof / (dof + t²)."""
    if isnan(ratio := t * t / dof):
        return float("nan")
    if ratio == 0 or isinf(ratio):
        return float(ratio == 0)
    a, b, x = dof / 2, 0.5, 1 / (1 + ratio)
    log_beta = lgamma(a) + lgamma(b) - lgamma(a + b)
    front = exp(b * log(ratio) - (a + b) * log1p(ratio) - log_beta)  # xᵃ(1 − x)ᵇ / B(a, b)
    if x < (a + 1) / (a + b + 2):  # where the fraction converges quickly
        return front / (a * _continued_fraction(a, b, x))
    return 1 - front / (b * _continued_fraction(b, a, ratio * x))


def critical_value(alpha: float, dof: float) -> float:
    """The t whose p-value is `alpha`. The p-value is convex, so Newton's steps rise to it."""
    t, peak = 0.0, exp(lgamma((dof + 1) / 2) - lgamma(dof / 2)) / (dof * pi) ** 0.5
    for _ in range(MOST_STEPS):
        density = peak * exp(-(dof + 1) / 2 * log1p(t * t / dof))
        step = (p_value(t, dof) - alpha) / (2 * density)
        t += step
        if not step > TOLERANCE * t:
            break
    return t


def _continued_fraction(a: float, b: float, x: float) -> float:
    """1 + d₁/(1 + d₂/(1 + ...)) of the incomplete beta function, by Lentz's method."""
    value, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, MOST_STEPS):
        m = step // 2
        numerator = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        d = numerator * x / ((a + step - 1) * (a + step))
        upper, lower = 1 + d / upper, 1 / (1 + d * lower)
        value *= upper * lower
        if step % 2 and abs(upper * lower - 1) < TOLERANCE:
            break
    return value
