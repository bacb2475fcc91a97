"""SGD beside scikit-learn's, and full-batch descent beside a NumPy loop."""

from collections.abc import Iterator

import numpy as np
from joblib import Parallel, delayed
from sklearn.linear_model import SGDRegressor

import regkit
from benchmarks.harness import Row, agree, curved, timed

EPOCHS = 20


def rows() -> Iterator[Row]:
    x, y = curved(100_000, 20)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    rates, lams = np.geomspace(1e-5, 3e-4, 8), [0.1, 1, 10, 100]
    same = {"solver": "sgd", "epochs": EPOCHS, "tol": 0}

    def theirs(lr, lam):
        options = {"learning_rate": "constant", "max_iter": EPOCHS, "tol": None, "random_state": 0}
        return SGDRegressor(alpha=lam / len(y), eta0=lr, **options).fit(x, y)

    def rmse(model):
        return np.sqrt(np.mean((model.predict(x) - y) ** 2))

    mine = timed(
        lambda: regkit.sweep(x, y, lr=rates, lam=lams, cv="none", test_size=0, **same).trials
    )
    settings = list(zip(mine.answer.lr, mine.answer.lam, strict=True))
    peer = timed(
        lambda: Parallel(-1, prefer="threads")(delayed(theirs)(*pair) for pair in settings)
    )
    agree(mine.answer.train_rmse, list(map(rmse, peer.answer)), 0.01)
    yield Row("32 SGD settings, 100,000 × 20", mine.seconds, "`SGDRegressor`", peer.seconds, 8)

    mine, peer = (
        timed(lambda: regkit.Regressor(lr=1e-4, lam=1, **same).fit(x, y)),
        timed(lambda: theirs(1e-4, 1)),
    )
    agree(rmse(mine.answer), rmse(peer.answer), 0.01)
    yield Row("One SGD fit, 100,000 × 20", mine.seconds, "`SGDRegressor`", peer.seconds, 2)

    def loop():
        phi, w = np.asfortranarray(np.c_[np.ones(len(y)), x]), np.zeros(21)
        for _ in range(1000):
            w -= 0.01 * (phi.T @ (phi @ w - y)) / len(y)
        return w[1:]

    mine, peer = (
        timed(lambda: regkit.Regressor(solver="gd", lr=0.01, epochs=1000, tol=0).fit(x, y).coef_),
        timed(loop),
    )
    agree(mine.answer, peer.answer, 1e-7)
    yield Row("1,000 steps of `gd`, 100,000 × 20", mine.seconds, "NumPy loop", peer.seconds, 50)
