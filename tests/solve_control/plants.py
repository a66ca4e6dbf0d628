"""Small control problems as nested lists, their files, and the conditions of optimality."""

import math
import random
from pathlib import Path
from typing import Any

from systems import Array, parse_npy

Arrays = dict[str, Any]  # By the names of their files.

COSTS_AND_DYNAMICS = ("A", "B", "c", "Q", "R", "M", "q", "r", "x0")


def shape_of(nested: Any) -> tuple[int, ...]:
    if not isinstance(nested, list):
        return ()
    return (len(nested), *shape_of(nested[0] if nested else None))


def flat(nested: Any) -> list[Any]:
    return [value for part in nested for value in flat(part)] if isinstance(nested, list) else [nested]


def nest(values: list[Any], shape: tuple[int, ...]) -> Any:
    if len(shape) == 1:
        return values
    size = math.prod(shape[1:])
    return [nest(values[i * size : (i + 1) * size], shape[1:]) for i in range(shape[0])]


def full(value: float, *shape: int) -> Any:
    return nest([value] * math.prod(shape), shape)


def npy(nested: Any, dtype: str = "<f8") -> bytes:
    return Array(flat(nested), shape_of(nested), dtype).npy()


def load(path: Path) -> Any:
    array = parse_npy(path.read_bytes())
    return nest(array.values, array.shape)


def place_of(name: str) -> str:
    return f"{name}.npy" if name in COSTS_AND_DYNAMICS else f"limits/{name}.npy"


def stack(members: list[Arrays]) -> Arrays:
    return {name: [member[name] for member in members] for name in members[0]}


def member_of(batch: Arrays, index: int) -> Arrays:
    return {name: array[index] for name, array in batch.items()}


def dot(a: list[float], b: list[float]) -> float:
    return math.fsum(x * y for x, y in zip(a, b, strict=True))


def times(matrix: Any, vector: list[float]) -> list[float]:
    return [dot(row, vector) for row in matrix]


def transposed(matrix: Any) -> Any:
    return [list(column) for column in zip(*matrix, strict=True)]


def total(*vectors: list[float]) -> list[float]:
    return [math.fsum(terms) for terms in zip(*vectors, strict=True)]


def distance(found: Any, expected: Any) -> float:
    """The largest difference, over the largest expected value. NaN counts as infinite."""
    gaps = [abs(a - b) for a, b in zip(flat(found), flat(expected), strict=True)]
    return math.inf if any(map(math.isnan, gaps)) else float(max(gaps) / max(map(abs, flat(expected))))


def free_problem(seed: int = 0, N: int = 5, n: int = 3, m: int = 2) -> Arrays:
    generator = random.Random(seed)

    def noise(size: float, *shape: int) -> Any:
        return nest([generator.uniform(-size, size) for _ in range(math.prod(shape))], shape)

    def near_identity(order: int) -> Any:
        E = noise(0.1, order, order)
        return [[(i == j) + (E[i][j] + E[j][i]) for j in range(order)] for i in range(order)]

    return {
        "A": [
            [total(*rows) for rows in zip(near_identity(n), noise(0.1, n, n), strict=True)] for _ in range(N)
        ],
        "B": noise(1, N, n, m),
        "c": noise(0.1, N, n),
        "Q": [near_identity(n) for _ in range(N + 1)],
        "R": [near_identity(m) for _ in range(N)],
        "M": noise(0.1, N, m, n),
        "q": noise(2, N + 1, n),
        "r": noise(2, N, m),
        "x0": noise(1, n),
    }


def limited_problem(seed: int = 0, N: int = 5, n: int = 3, m: int = 2, rows: int = 4) -> Arrays:
    """With terminal rows. Each limit lies a little way from the trajectory of u = 0."""
    p = free_problem(seed, N, n, m)
    generator = random.Random(seed + 1000)
    x = [p["x0"]]
    for k in range(N):
        x.append(total(times(p["A"][k], x[k]), p["c"][k]))
    for name, shape in (("C", (N + 1, rows, n)), ("D", (N, rows, m))):
        p[name] = nest([generator.uniform(-1, 1) for _ in range(math.prod(shape))], shape)
    for kind, centres in (("u", full(0, N, m)), ("x", x), ("g", list(map(times, p["C"], x)))):
        for side, sign in (("min", -1), ("max", 1)):
            p[f"{kind}_{side}"] = [[v + sign * generator.uniform(0.1, 0.5) for v in knot] for knot in centres]
    return p


def limited_values(p: Arrays, s: Arrays) -> Arrays:
    g = [[0.0] * len(knot) for knot in s["g_multipliers"]]
    for matrix, vector in (("C", "x"), ("D", "u")):
        for k, block in enumerate(p.get(matrix, [])):
            g[k] = total(g[k], times(block, s[vector][k]))
    return {"u": s["u"], "x": s["x"], "g": g}


def judge_limits(p: Arrays, s: Arrays) -> tuple[float, float, float]:
    """The cost of the soft limits, the worst violation of a hard one, and the worst error of a multiplier."""
    cost = violation = error = 0.0
    for kind, values in limited_values(p, s).items():
        count = len(flat(values))
        is_weighted = f"{kind}_l1" in p or f"{kind}_l2" in p
        defaults = {"min": -math.inf, "max": math.inf, "l1": 0 if is_weighted else math.inf, "l2": 0}
        columns = [flat(p.get(f"{kind}_{name}", [absent] * count)) for name, absent in defaults.items()]
        entries = list(zip(flat(values), flat(s[f"{kind}_multipliers"]), *columns, strict=True))
        for value, multiplier, lower, upper, l1, l2 in entries[len(p["x0"]) if kind == "x" else 0 :]:
            for excess, force in ((value - upper, max(multiplier, 0)), (lower - value, max(-multiplier, 0))):
                passed = max(excess, 0)
                error = max(error, min(force, -excess))  # No force away from the limit.
                if l1 + l2 == math.inf:
                    violation = max(violation, passed)
                else:  # At most l1 on the limit, and the slope of the penalty beyond it.
                    cost += passed * (l1 + l2 * passed / 2)
                    error = max(error, force - l1 - l2 * passed, min(passed, l1 + l2 * passed - force))
    return cost, violation, error


def judge(p: Arrays, s: Arrays) -> tuple[float, float]:
    """The cost, and the worst error in the KKT conditions, which only the optimum meets."""
    x, u, costate, g_force = s["x"], s["u"], s["costate"], s["g_multipliers"]
    cost, *errors = judge_limits(p, s)
    errors += total(x[0], [-value for value in p["x0"]])
    for k in range(len(x)):
        Qx = times(p["Q"][k], x[k])
        cost += dot(x[k], Qx) / 2 + dot(p["q"][k], x[k])
        in_x = [Qx, p["q"][k], s["x_multipliers"][k], [-value for value in costate[k]]]
        if k < len(p.get("C", [])):
            in_x.append(times(transposed(p["C"][k]), g_force[k]))
        if k < len(u):
            A, B, M, Ru = p["A"][k], p["B"][k], p["M"][k], times(p["R"][k], u[k])
            cost += dot(u[k], Ru) / 2 + dot(u[k], times(M, x[k])) + dot(p["r"][k], u[k])
            in_x += [times(transposed(M), u[k]), times(transposed(A), costate[k + 1])]
            in_u = [
                Ru,
                times(M, x[k]),
                p["r"][k],
                times(transposed(B), costate[k + 1]),
                s["u_multipliers"][k],
            ]
            if "D" in p:
                in_u.append(times(transposed(p["D"][k]), g_force[k]))
            errors += total(*in_u)
            errors += total(times(A, x[k]), times(B, u[k]), p["c"][k], [-value for value in x[k + 1]])
        errors += total(*in_x)
    return cost, math.inf if any(map(math.isnan, errors)) else max(map(abs, errors))
