"""Built-in data sets. Each is a function here, a line in GENERATORS and a file in conf/dataset/."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regkit.config.schema import Source
from regkit.data.recipe import Recipe
from regkit.data.size import refuse_large_matrix
from regkit.data.table import Table
from regkit.errors import RegkitError, suggestion
from regkit.io.frames import table_of
from regkit.io.truth import Truth
from regkit.support.arrays import Array

DEFAULT_ROWS = 500
# The fewest degrees of freedom, and so the heaviest tails, at which Student's t has a variance.
STUDENT_DOF = 3


class Draw(NamedTuple):
    """A generator's features, as a matrix or by name, and the target without its noise."""

    features: dict[str, Array] | Array
    signal: Array


@dataclass(frozen=True)
class Generator:
    """A data set that is drawn afresh for each seed.

    Parameters
    ----------
    name
        What users type as `dataset=NAME`.
    draw
        Gets the `dataset.*` settings, the number of rows and a random generator.
    target
        The target's name.
    noise
        The standard deviation of the Gaussian noise that is added, unless `dataset.noise` is set.
    known_truth
        Whether the signal is a function of the features alone, as `bias_variance` needs.
    """

    name: str
    draw: Callable[[Source, int, np.random.Generator], Draw]
    target: str = "y"
    noise: float = 0.0
    known_truth: bool = True


def _stratified(n: int, random: np.random.Generator) -> Array:
    """One point in each nth of [0, 1], so that a few points still trace a whole curve."""
    return (random.permutation(n) + random.uniform(size=n)) / n


def _sine(source: Source, n: int, random: np.random.Generator) -> Draw:
    x = _stratified(n, random)
    return Draw(x, np.sin(2 * np.pi * x))


def _curve(source: Source, n: int, random: np.random.Generator) -> Draw:
    for name in ("dimensions", "informative"):
        if getattr(source, name) not in (None, 1):
            raise RegkitError(
                f"dataset=curve has the one feature x, so dataset.{name} does not apply. Use"
                " dataset=linear for more features."
            )
    truth = Truth.of(source)
    x = truth.low + (truth.high - truth.low) * _stratified(n, random)
    return Draw(x, truth.at(x))


def _linear(source: Source, n: int, random: np.random.Generator) -> Draw:
    x = random.normal(size=(n, source.dimensions or 3))
    informative = x.shape[1] if source.informative is None else source.informative
    index = np.arange(x.shape[1])
    weights = 3 * (-1.0) ** index / (1 + index / 2)  # 3, −2, 1.5, −1.2, …
    return Draw(x, 1 + x @ (weights * (index < informative)))


def _waves(source: Source, n: int, random: np.random.Generator) -> Draw:
    x = random.uniform(-1, 1, size=(n, source.dimensions or 3))
    return Draw(x, np.sin(2 * x).sum(axis=1) + x[:, 0] * x[:, -1])


def _houses(source: Source, n: int, random: np.random.Generator) -> Draw:
    area, age = np.round(random.uniform(45, 240, n)), np.round(random.uniform(0, 80, n))
    bedrooms = np.clip(np.round(area / 45 + random.normal(0, 0.7, n)), 1, 6)
    price = 60 + 1.8 * area + 12 * bedrooms - 0.7 * age
    return Draw({"area": area, "bedrooms": bedrooms, "age": age}, price)


def _temperatures(source: Source, n: int, random: np.random.Generator) -> Draw:
    weather = np.convolve(random.normal(0, 2, n + 59), 0.75 ** np.arange(60), "valid")
    day = np.arange(n, dtype=float)
    return Draw({"day": day}, 12 - 8 * np.cos(2 * np.pi * day / 365.25) + weather)


def _diabetes(source: Source, n: int, random: np.random.Generator) -> Draw:
    from sklearn.datasets import load_diabetes

    data = load_diabetes(scaled=False)
    columns = dict(zip(data.feature_names, data.data[:n].T, strict=True))
    return Draw(columns, data.target[:n])


GENERATORS = {
    generator.name: generator
    for generator in (
        Generator("sine", _sine, noise=0.25),
        Generator("curve", _curve, noise=0.25),
        Generator("linear", _linear, noise=1.0),
        Generator("waves", _waves, noise=0.3),
        Generator("houses", _houses, "price", noise=25.0),
        Generator("temperatures", _temperatures, "temp", noise=0.5, known_truth=False),
        Generator("diabetes", _diabetes, "progression", known_truth=False),
    )
}


def generator_of(source: Source) -> Generator:
    name = source.generator or source.name
    if name not in GENERATORS:
        raise RegkitError(f"dataset.generator={name} is unknown. {suggestion(name, GENERATORS)}")
    return GENERATORS[name]


def noise_of(source: Source) -> float:
    return generator_of(source).noise if source.noise is None else source.noise


def generate(source: Source, seed: int | list[int], rows: int | None = None) -> Table:
    """`rows` takes the place of `dataset.n`, for a figure that needs a fresh sample."""
    generator, random = generator_of(source), np.random.default_rng([*np.ravel(seed), 0])
    what = f"{rows:,} fresh rows" if rows else f"dataset.n={source.n or DEFAULT_ROWS}"
    if source.dimensions:
        what += f" with dataset.dimensions={source.dimensions}"
    rows = rows or source.n or DEFAULT_ROWS
    refuse_large_matrix(rows, source.dimensions or 1, 1, what, "Ask for less data.")
    features, signal = generator.draw(source, rows, random)
    if isinstance(features, dict):
        table = Table(source.name, dict(features), range(len(signal)))
    else:
        table = table_of(features, source.name)
    table.columns[generator.target] = signal + _noise(source, len(signal), random)
    return table


def _noise(source: Source, n: int, random: np.random.Generator) -> Array:
    """Under either law, its standard deviation is `dataset.noise`."""
    if source.noise_law == "student":
        deviation_of_t = (STUDENT_DOF / (STUDENT_DOF - 2)) ** 0.5
        return np.asarray(noise_of(source) / deviation_of_t * random.standard_t(STUDENT_DOF, n))
    return random.normal(0, noise_of(source), n)


def has_known_truth(source: Source, recipe: Recipe) -> bool:
    generator = GENERATORS.get(source.generator or "")
    return bool(generator and generator.known_truth and recipe.targets == [generator.target])


def noiseless(source: Source, recipe: Recipe, rows: int, seed: int) -> tuple[Array, Array]:
    """Fresh features, and the true values of the target there."""
    table = generate(replace(source, noise=0.0), [seed, 4], rows)
    return recipe.x(table), recipe.y(table)
