"""Numba kernels that cost nothing until they run."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused. NaN and infinity keep their meaning.
REORDER = frozenset({"contract", "reassoc", "nsz", "arcp"})

_unregistered: list[tuple[Callable[..., Any], frozenset[str]]] = []
_loading = threading.Lock()


def callable_from_kernels(fastmath: frozenset[str] = frozenset()) -> Callable[[F], F]:
    """Mark a plain function that kernels call."""

    def mark(function: F) -> F:
        _unregistered.append((function, fastmath))
        return function

    return mark


class Kernel:
    """A function that Numba compiles, or loads from its cache, at the first call."""

    def __init__(self, function: Callable[..., Any], fastmath: frozenset[str] = frozenset()):
        self.interpreted = function
        self._fastmath = fastmath
        self._compiled: Callable[..., Any] | None = None

    @property
    def loaded(self) -> bool:
        return self._compiled is not None

    def __call__(self, *arguments: Any) -> Any:
        with _loading:
            compiled = self._compiled = self._compiled or self._load()
        return compiled(*arguments)

    def _load(self) -> Any:
        from numba import njit
        from numba.extending import register_jitable

        while _unregistered:
            helper, fastmath = _unregistered.pop()
            register_jitable(fastmath=set(fastmath), error_model="numpy")(helper)
        options = {"fastmath": set(self._fastmath), "error_model": "numpy"}
        try:
            return njit(cache=True, nogil=True, **options)(self.interpreted)
        except RuntimeError:  # nowhere to write a cache, as in a read-only container
            return njit(nogil=True, **options)(self.interpreted)
