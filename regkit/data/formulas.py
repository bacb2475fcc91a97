"""Derived columns. A formula is parsed as arithmetic and never run as Python."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from regkit.errors import RegkitError, suggestion
from regkit.support.arrays import Array

FUNCTIONS = {
    name: getattr(np, name)
    for name in ("log", "log2", "log10", "log1p", "exp", "sqrt", "abs", "sin", "cos", "tan", "tanh")
}
OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
LONGEST = 500  # characters
_NAME = re.compile(r"`([^`]+)`|(?<![\w.])([^\W\d]\w*)(?![\w]|\s*\()")


@dataclass(frozen=True)
class Formula:
    """A column whose name is not a plain word goes between backticks."""

    name: str
    text: str

    @property
    def columns(self) -> list[str]:
        names = (quoted or word for quoted, word in _NAME.findall(self.text) if word != "pi")
        return list(dict.fromkeys(names))

    @property
    def factors(self) -> list[str]:
        """The columns that multiply the whole formula, and occur nowhere else in it."""

        def plain_factors(node: ast.expr) -> list[str]:
            match node:
                case ast.Name(id=name) if name != "pi":
                    return [self.columns[int(name[1:])]]
                case ast.BinOp(left, ast.Mult(), right):
                    return plain_factors(left) + plain_factors(right)
                case ast.BinOp(left, ast.Div()):
                    return plain_factors(left)
            return []

        uses = Counter(quoted or word for quoted, word in _NAME.findall(self.text))
        return [name for name in plain_factors(self._parse()) if uses[name] == 1]

    def with_names(self, names: Mapping[str, str]) -> str:
        """The formula's text, with these columns called otherwise."""
        return _NAME.sub(lambda match: names.get(match[1] or match[2], match[0]), self.text)

    def evaluate(self, column: Callable[[str], Array], may_be_constant: bool = False) -> Array:
        columns = self.columns

        def value(node: ast.expr) -> Array:
            match node:
                case ast.Constant(value=int() | float() as constant):
                    return np.asarray(float(constant))
                case ast.Name(id=name):
                    return np.asarray(np.pi) if name == "pi" else column(columns[int(name[1:])])
                case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                    return np.asarray(OPERATORS[type(op)](value(left), value(right)))
                case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                    return np.asarray(OPERATORS[type(op)](value(operand)))
                case ast.Call(ast.Name(id=name), [argument], []) if name in FUNCTIONS:
                    return np.asarray(FUNCTIONS[name](value(argument)))
                case ast.Call(ast.Name(id=name)) if name not in FUNCTIONS:
                    raise self._refusal(f"has no function '{name}'. {suggestion(name, FUNCTIONS)}")
            raise SyntaxError

        if len(self.text) > LONGEST or not (columns or may_be_constant):
            raise self._refusal(f"needs a column and at most {LONGEST} characters.")
        try:
            with np.errstate(all="ignore"):
                return value(self._parse())
        except RegkitError:
            raise
        except (SyntaxError, ValueError, OverflowError, RecursionError):
            if may_be_constant:  # it is not about a table, so advice on columns would mislead
                raise self._refusal(
                    "is not arithmetic. Use numbers, pi, + - * / ^ % and functions such as sin, and"
                    " write out each product: 2*x, not 2x."
                ) from None
            raise self._refusal(
                "is not arithmetic. Use columns, numbers, + - * / ^ % and functions such as log;"
                " put a name with spaces or signs between backticks."
            ) from None

    def _parse(self) -> ast.expr:
        source = self.with_names({name: f"c{index}" for index, name in enumerate(self.columns)})
        return ast.parse(source.replace("^", "**").strip(), mode="eval").body

    def _refusal(self, why: str) -> RegkitError:
        whose = "" if self.name == self.text.replace("`", "") else f" of '{self.name}'"
        return RegkitError(f"The formula '{self.text[:80]}'{whose} {why}")


def quote_names(text: str, names: Iterable[str]) -> str:
    """With backticks round those of these names that need them, as in log(Sale Price)."""
    odd = [name for name in names if name in text and not re.fullmatch(r"\w+|[\d.]+", name)]
    if "`" in text or not odd:
        return text
    longest_first = "|".join(map(re.escape, sorted(odd, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{longest_first})(?!\w)", r"`\g<0>`", text)
