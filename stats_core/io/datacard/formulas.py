"""The arithmetic of a rateParam formula. Its text is parsed into a tree, and never run as code."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from stats_core.errors import InputError, number, shown
from stats_core.io.analysis import check_size

_MAX_CHARACTERS = 1_000
_MAX_NODES = 500
"""With the formulas that it uses written out."""
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "pow"}
_FUNCTIONS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "pow": np.power,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "min": np.minimum,
    "max": np.maximum,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
}
_SYNONYMS = {"power": "pow", "fabs": "abs"}


@dataclass(frozen=True)
class Operation:
    function: str
    operands: tuple["Term", ...]

    @cached_property
    def size(self) -> int:
        return 1 + sum(each.size if isinstance(each, Operation) else 1 for each in self.operands)

    def __str__(self) -> str:
        texts = list(map(str, self.operands))
        if self.function.isalnum():
            return f"{self.function}({', '.join(texts)})"
        return f"({f' {self.function} '.join(texts)})"


Term: TypeAlias = Operation | float | str
"""A str is a parameter's name."""


@dataclass(frozen=True)
class Expression:
    """A term as a function of its `parameters`, in that order."""

    term: Term

    @cached_property
    def parameters(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_names(self.term)))

    def __call__(self, *values: Any) -> Any:
        with np.errstate(all="ignore"):
            return _value(self.term, dict(zip(self.parameters, values, strict=True)))

    def __str__(self) -> str:
        return str(self.term)

    def for_datacard(self) -> str:
        """The formula in @0, @1, ..., as one word."""

        def numbered(term: Term) -> Term:
            if isinstance(term, Operation):
                return Operation(term.function, tuple(map(numbered, term.operands)))
            return f"@{self.parameters.index(term)}" if isinstance(term, str) else f"({term!r})"

        return str(numbered(self.term)).replace(" ", "")


def parse(text: str, arguments: Sequence[str], meaning: Callable[[str], Term]) -> Term:
    """The tree of a formula in @0, @1, ... or in the `arguments` by name."""
    check_size("characters in a formula", len(text), _MAX_CHARACTERS)
    names = {name: name for name in arguments} | {f"_{k}": a for k, a in enumerate(arguments)}
    python = re.sub(r"\b(?:TMath|std)::", "", text).replace("@", "_").replace("^", "**")

    def term(node: ast.expr) -> Term:
        match node:
            case ast.Constant(int() | float() as value):
                return number("A constant", value, "Correct the formula.")
            case ast.Name(name) if name in names:
                return meaning(names[name])
            case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
                return operation("*", 1.0 if isinstance(sign, ast.UAdd) else -1.0, term(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return operation(_OPERATORS[type(operator)], term(left), term(right))
            case ast.Call(ast.Name(name), operands, []):
                function = _SYNONYMS.get(name.lower(), name.lower())
                if function in _FUNCTIONS and _FUNCTIONS[function].nin == len(operands):
                    return operation(function, *map(term, operands))
        known = ", ".join(filter(str.isalnum, _FUNCTIONS))
        raise InputError(
            "file",
            f"{shown(re.sub(r'(?<![^ (])_', '@', ast.unparse(node)))} cannot be part of a formula. "
            f"It may hold numbers, @0 to @{len(arguments) - 1}, + - * / ^, and {known}.",
        )

    try:
        return term(ast.parse(python, mode="eval").body)
    except (SyntaxError, RecursionError, MemoryError):
        raise InputError("file", f"The formula {shown(text)} is not valid arithmetic.") from None


def operation(function: str, *operands: Term) -> Term:
    """The operation, or its value if it has no parameter."""
    result = Operation(function, operands)
    check_size("terms in a formula", result.size, _MAX_NODES)
    constant = all(isinstance(each, float) for each in operands)
    return number(str(result), float(Expression(result)()), "Correct it.") if constant else result


def powers(term: Term) -> tuple[float, Counter[str]] | None:
    """The term as a number times powers of parameters, as in the ABCD method, if it is one."""
    match term:
        case float():
            return term, Counter()
        case str():
            return 1.0, Counter([term])
        case Operation("*" | "/" as function, (left, right)):
            if (first := powers(left)) and (second := powers(right)) and second[0]:
                multiplies = function == "*"
                (first[1].update if multiplies else first[1].subtract)(second[1])
                return first[0] * second[0] if multiplies else first[0] / second[0], first[1]
    return None


def _names(term: Term) -> list[str]:
    if isinstance(term, Operation):
        return [name for operand in term.operands for name in _names(operand)]
    return [term] if isinstance(term, str) else []


def _value(term: Term, values: dict[str, Any]) -> Any:
    if isinstance(term, Operation):
        return _FUNCTIONS[term.function](*(_value(each, values) for each in term.operands))
    return values[term] if isinstance(term, str) else term
