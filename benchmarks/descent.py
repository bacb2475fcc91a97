"""SGD beside scikit-learn's, and full-batch descent beside a NumPy loop on the Gram matrix."""

from collections.abc import Iterator

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import SGDRegressor

import regkit
from benchmarks.harness import Row, agree, curved, once, timed
from regkit.linalg.kinds import Kinds
from regkit.linalg.rows import Observations, Rows
from regkit.models.folds import TrainingSet
from regkit.models.trials import candidates_of

ROWS, EPOCHS = 100_000, 20
WIDTHS = 14, 29, 58  # none fills a whole number of registers


def rows() -> Iterator[Row]:
    for width in WIDTHS:
        yield from _sgd(width)
    yield from _gd(20)


def _sgd(width: int) -> Iterator[Row]:
    x, y = curved(ROWS, width)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    rates, lams = np.geomspace(1e-5, 3e-4, 8), [0.1, 1, 10, 100]
    same, size = {"solver": "sgd", "epochs": EPOCHS, "tol": 0}, f"{ROWS:,} × {width}"

    def theirs(lr, lam):
        options = {"learning_rate": "constant", "max_iter": EPOCHS, "tol": None, "random_state": 0}
        return SGDRegressor(alpha=lam / len(y), eta0=lr, **options).fit(x, y)

    def rmse(model):
        return np.sqrt(np.mean((model.predict(x) - y) ** 2))

    mine = timed(lambda: regkit.Regressor(lr=1e-4, lam=1, **same).fit(x, y))
    peer = timed(lambda: theirs(1e-4, 1))
    agree(rmse(mine.answer), rmse(peer.answer), 0.01)
    yield Row(f"One SGD fit, {size}", mine.seconds, "`SGDRegressor`", peer.seconds, 2)

    mine = timed(
        lambda: regkit.sweep(x, y, lr=rates, lam=lams, cv="none", test_size=0, **same).trials
    )
    settings = list(zip(mine.answer.lr, mine.answer.lam, strict=True))
    # The peer is warm by now, and its 32 fits take long enough to time once.
    peer = once(lambda: Parallel(-1, prefer="threads")(delayed(theirs)(*pair) for pair in settings))
    agree(mine.answer.train_rmse, list(map(rmse, peer.answer)), 0.01)
    yield Row(f"32 SGD settings, {size}", mine.seconds, "`SGDRegressor`", peer.seconds, 8)


def _gd(width: int) -> Iterator[Row]:
    """The target is for equal work: from the arrays to the weights of the standardised columns.

    A whole `Regressor.fit` also looks for gaps and measures the MAE, each a pass over the rows that
    the loop does not make. Its time is given too.
    """
    x, y = curved(ROWS, width)
    settings = {"solver": "gd", "lr": 0.01, "epochs": 1000, "tol": 0}
    candidates = candidates_of([{name: [value] for name, value in settings.items()}])
    (trial,) = candidates.trials

    def gram_loop():
        """It standardises the Gram matrix and not the rows, so it never copies x."""
        mean = np.ones(ROWS) @ x / ROWS
        covariance = x.T @ x / ROWS - np.outer(mean, mean)
        spread = np.sqrt(covariance.diagonal())
        gram, w = np.eye(1 + width), np.zeros(1 + width)
        gram[1:, 1:] = covariance / np.outer(spread, spread)
        moments = np.append(y.mean(), (y @ x / ROWS - mean * y.mean()) / spread)
        for _ in range(1000):
            w -= 0.01 * (gram @ w - moments)
        return w[1:]

    def solver_alone():
        data = Rows.at(Observations(x, y[:, None], None, Kinds(width)))
        fold = TrainingSet.of(data, [trial], seed=0, n_jobs=-1).fold()
        return candidates.family(trial).fit_together(fold, [trial]).model(0).weights[1:, 0]

    peer = timed(gram_loop)
    for what, work, target in [
        ("arrays to weights", solver_alone, 1),
        ("a whole `Regressor.fit`", lambda: regkit.Regressor(**settings).fit(x, y).weights_, None),
    ]:
        mine = timed(work)
        agree(mine.answer, peer.answer, 1e-7)
        job = f"1,000 steps of `gd`, {ROWS:,} × {width}: {what}"
        yield Row(job, mine.seconds, "NumPy loop on the Gram matrix", peer.seconds, target)
