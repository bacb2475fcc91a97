"""One model: its learning curve, and a fit with a prediction."""

from collections.abc import Iterator
from functools import partial

from sklearn.linear_model import Ridge
from sklearn.model_selection import learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import regkit
from benchmarks.harness import Row, agree, curved, fastest, timed


def pipeline(degree):
    return make_pipeline(PolynomialFeatures(degree, include_bias=False), StandardScaler(), Ridge(1))


def our_curve(x, y, checks):
    result = regkit.sweep(x, y, degree=3, lam=1, split="blocks", test_size=0, checks=checks)
    return result.exhibit("learning_curve")


def their_curve(x, y, sizes, n_jobs):
    scores = learning_curve(
        pipeline(3), x, y, train_sizes=sizes, scoring="neg_mean_squared_error", n_jobs=n_jobs
    )
    return -scores[2].mean(axis=1)


def fit_and_predict(model, x, y):
    return model.fit(x, y).predict(x)


def rows() -> Iterator[Row]:
    for count in (2_000, 100_000):
        x, y = curved(count, 4)
        mine = timed(partial(our_curve, x, y, checks=False))
        assert len(mine.answer) == 20
        _, peer = fastest(
            {str(n): partial(their_curve, x, y, mine.answer.rows, n) for n in (1, -1)}
        )
        agree(mine.answer.val_rmse**2, peer.answer, 1e-6)
        job, name = f"Learning curve, {count:,} × 4, degree 3", "`learning_curve`"
        yield Row(f"{job}, `checks=false`", mine.seconds, name, peer.seconds, 20)
        yield Row(job, timed(partial(our_curve, x, y, checks=True)).seconds, name, peer.seconds)

    for count in (100, 10_000, 1_000_000):
        x, y = curved(count, 4)
        models = regkit.Regressor(degree=3, lam=1), pipeline(3)
        for _ in range(20 if count == 100 else 0):
            fit_and_predict(models[0], x, y)  # the first dozen small fits run without Numba
        mine, peer = (timed(partial(fit_and_predict, model, x, y)) for model in models)
        agree(mine.answer + 100, peer.answer + 100, 1e-9)
        yield Row(
            f"Fit and predict, {count:,} × 4, degree 3", mine.seconds, "pipeline", peer.seconds, 2
        )
