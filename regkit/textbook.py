"""The lecture's own functions, with X as given: add its column of ones yourself."""

import numpy as np

from regkit.support.arrays import Array


def predict(X: Array, w: Array) -> Array:
    """Xw"""
    return np.asarray(X @ w)


def loss(X: Array, y: Array, w: Array, lam: float = 0) -> float:
    """½‖Xw − y‖² + λ/2·‖w‖²"""
    return float(np.sum((predict(X, w) - y) ** 2) / 2 + lam / 2 * np.sum(np.square(w)))


def gradient(X: Array, y: Array, w: Array, lam: float = 0) -> Array:
    """Xᵀ(Xw − y) + λw"""
    return np.asarray(X.T @ (predict(X, w) - y) + lam * w)


def update(w: Array, grad: Array, lr: float) -> Array:
    """w − α·∇J"""
    return w - lr * grad


def normal_equation(X: Array, y: Array, lam: float = 0) -> Array:
    """The solution of (XᵀX + λI)w = Xᵀy."""
    return np.linalg.solve(X.T @ X + lam * np.eye(X.shape[1]), X.T @ y)
