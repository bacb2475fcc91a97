"""Derived columns. A formula is parsed as arithmetic and never run as Python."""

import ast
import re
from collections.abc import Callable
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

    def evaluate(self, column: Callable[[str], Array]) -> Array:
        columns = self.columns

        def placeholder(match: re.Match[str]) -> str:
            return "pi" if match[2] == "pi" else f"c{columns.index(match[1] or match[2])}"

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

        if len(self.text) > LONGEST or not columns:
            raise self._refusal(f"needs a column and at most {LONGEST} characters.")
        try:
            source = _NAME.sub(placeholder, self.text).replace("^", "**").strip()
            with np.errstate(all="ignore"):
                return value(ast.parse(source, mode="eval").body)
        except RegkitError:
            raise
        except (SyntaxError, ValueError, OverflowError, RecursionError):
            raise self._refusal(
                "is not arithmetic. Use columns, numbers, + - * / ^ % and functions such as log;"
                " put a name with spaces or signs between backticks."
            ) from None

    def _refusal(self, why: str) -> RegkitError:
        return RegkitError(f"derived: the formula '{self.text[:80]}' of '{self.name}' {why}")
