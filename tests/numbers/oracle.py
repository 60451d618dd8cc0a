"""Prints COUNT seeded random expressions, each with its kind and value: oracle.py COUNT.

An expression is built as a tree and written with as few brackets as its meaning allows, so the
calculator's precedence is tested along with its arithmetic.
"""

import math
import operator
import random
import sys
from fractions import Fraction

import mpmath

SUM, PRODUCT, SIGNED, POWER, ATOM = range(5)
OPERATORS = [
    (["+"], SUM, operator.add),
    (["-", "−"], SUM, operator.sub),
    (["*", "×", "\\times"], PRODUCT, operator.mul),
    (["/"], PRODUCT, operator.truediv),
]
EXACT_OPERATORS = [
    (["mod"], PRODUCT, operator.mod),
    (["//"], PRODUCT, operator.floordiv),
]
EXACT_FUNCTIONS = {"abs": abs, "floor": math.floor, "ceil": math.ceil}
REAL_FUNCTIONS = {
    "log": mpmath.log10,
    **{name: getattr(mpmath, name) for name in ["sqrt", "exp", "ln", "sin", "cos", "tan", "asin", "acos", "atan"]},
}


class Unsuitable(Exception):
    """A value too large or too near zero for mpmath's fixed precision to be the judge."""


def bracketed(node, level):
    text, own, _ = node
    return text if own >= level else f"({text})"


def literal(rng):
    whole = rng.randrange(10 ** rng.choice([1, 1, 2, 4, 25]))
    decimal = f"{whole}.{rng.randrange(1000):03}"
    power = f"{decimal}e{rng.randint(-9, 9)}"
    return rng.choice(
        [
            (f"{whole:,}", Fraction(whole)),
            (hex(whole), Fraction(whole)),
            (decimal, Fraction(decimal)),
            (power, Fraction(power)),
            (f"{whole % 30}!", Fraction(math.factorial(whole % 30))),
        ]
    )


def apply(function, exact, *arguments):
    """The value, or None where there is none."""
    if any(argument is None for argument in arguments):
        return None
    if function is mpmath.exp and abs(arguments[0]) > 100:
        raise Unsuitable
    try:
        value = function(*arguments)
    except ZeroDivisionError:
        return None
    if exact:
        return Fraction(value)
    if isinstance(value, mpmath.mpc) or not mpmath.isfinite(value):
        return None
    if not 1e-40 < abs(value) < 1e60:
        raise Unsuitable
    return value


def tree(rng, depth, exact):
    """Text, the level at which it binds, and its value."""
    kind = rng.choice(["operator"] * 3 + ["sign", "power", "function", "function"])
    if depth == 0:
        if not exact and rng.random() < 0.3:
            degrees = rng.randrange(1, 48) * 15
            return rng.choice(
                [
                    ("π", ATOM, +mpmath.pi),
                    ("e", ATOM, +mpmath.e),
                    (f"{degrees}°", ATOM, mpmath.radians(degrees)),
                ]
            )
        text, value = literal(rng)
        return (
            text,
            ATOM,
            value if exact else mpmath.mpf(value.numerator) / value.denominator,
        )
    a = tree(rng, depth - 1, exact)
    if kind == "operator":
        signs, level, function = rng.choice(OPERATORS + EXACT_OPERATORS * exact)
        b = tree(rng, rng.randrange(depth), exact)
        text = f"{bracketed(a, level)} {rng.choice(signs)} {bracketed(b, level + 1)}"
        return text, level, apply(function, exact, a[2], b[2])
    if kind == "sign":
        return f"-{bracketed(a, SIGNED)}", SIGNED, apply(operator.neg, exact, a[2])
    if kind == "power":
        # A decimal ending in 5 has an even denominator, so a negative base has no real power.
        exponent = str(rng.randint(-3, 4)) + ("" if exact else rng.choice(["", ".5", ".375"]))
        value = int(exponent) if exact else mpmath.mpf(exponent)
        text = f"{bracketed(a, ATOM)}{rng.choice(['^', '**'])}{exponent}"
        return text, POWER, apply(operator.pow, exact, a[2], value)
    name, function = rng.choice(sorted((EXACT_FUNCTIONS if exact else REAL_FUNCTIONS).items()))
    return f"{name}({a[0]})", ATOM, apply(function, exact, a[2])


def main(count):
    mpmath.mp.dps = 300
    sys.set_int_max_str_digits(0)
    sys.stdout.reconfigure(encoding="utf-8")
    rng = random.Random(1)
    while count:
        exact = count % 2 == 0
        try:
            text, _, value = tree(rng, rng.randint(1, 4), exact)
        except Unsuitable:
            continue
        if value is None:
            print(text, "undefined", "", sep="\t")
        elif exact:
            print(text, "exact", value, sep="\t")
        else:
            print(text, "rounded", mpmath.nstr(value, 20), sep="\t")
        count -= 1


if __name__ == "__main__":
    main(int(sys.argv[1]))
