"""The design problems of designs.py. No built-in optimizer was tuned on them.

Each function takes a design by name. One with constraints returns (value, [g1, ...]), where g <= 0 is feasible.
"""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from math import pi, sqrt
from typing import Any

Design = dict[str, Any]
Constrained = tuple[float, list[float]]


def pressure_vessel(x: Design) -> Constrained:
    """The cost of a tank whose plates come in sixteenths of an inch."""
    shell, head, radius, length = x["shell"] / 16, x["head"] / 16, x["radius"], x["length"]
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    cost += 3.1661 * shell**2 * length + 19.84 * shell**2 * radius
    volume = pi * radius**2 * length + 4 / 3 * pi * radius**3
    return cost, [0.0193 * radius - shell, 0.00954 * radius - head, 1296000 - volume, length - 240]


def welded_beam(x: Design) -> Constrained:
    """The cost of a bar that is welded to a wall and carries a load at its end."""
    weld, seam, height, width = x["weld"], x["seam"], x["height"], x["width"]
    load, span, young, rigidity = 6000, 14, 30e6, 12e6
    arm = sqrt(seam**2 / 4 + (weld + height) ** 2 / 4)
    inertia = 2 * sqrt(2) * weld * seam * (seam**2 / 12 + (weld + height) ** 2 / 4)
    direct = load / (sqrt(2) * weld * seam)
    torsional = load * (span + seam / 2) * arm / inertia
    shear = sqrt(direct**2 + direct * torsional * seam / arm + torsional**2)
    bending = 6 * load * span / (width * height**2)
    deflection = 4 * load * span**3 / (young * height**3 * width)
    buckling = 4.013 * young * height * width**3 / 6 / span**2
    buckling *= 1 - height / (2 * span) * sqrt(young / (4 * rigidity))
    bar = 0.04811 * height * width * (span + seam)
    return 1.10471 * weld**2 * seam + bar, [
        shear - 13600,
        bending - 30000,
        weld - width,
        0.10471 * weld**2 + bar - 5,
        0.125 - weld,
        deflection - 0.25,
        load - buckling,
    ]


def spring(x: Design) -> Constrained:
    """The weight of a coil spring under limits on deflection, shear stress, surge frequency and diameter."""
    wire, coil, turns = x["wire"], x["coil"], x["turns"]
    section = 12566 * wire**3 * (coil - wire)
    shear = (4 * coil**2 - wire * coil) / section + 1 / (5108 * wire**2) if section else float("inf")
    return (turns + 2) * coil * wire**2, [
        1 - coil**3 * turns / (71785 * wire**4),
        shear - 1,
        1 - 140.45 * wire / (coil**2 * turns),
        (wire + coil) / 1.5 - 1,
    ]


def speed_reducer(x: Design) -> Constrained:
    """The weight of Golinski's gearbox."""
    face, module, teeth = x["face"], x["module"], x["teeth"]
    length1, length2, shaft1, shaft2 = x["length1"], x["length2"], x["shaft1"], x["shaft2"]
    weight = 0.7854 * face * module**2 * (3.3333 * teeth**2 + 14.9334 * teeth - 43.0934)
    weight += -1.508 * face * (shaft1**2 + shaft2**2) + 7.4777 * (shaft1**3 + shaft2**3)
    weight += 0.7854 * (length1 * shaft1**2 + length2 * shaft2**2)
    pitch = module * teeth
    ratios = [
        27 / (face * module * pitch),
        397.5 / (face * pitch**2),
        1.93 * length1**3 / (pitch * shaft1**4),
        1.93 * length2**3 / (pitch * shaft2**4),
        sqrt((745 * length1 / pitch) ** 2 + 16.9e6) / (110 * shaft1**3),
        sqrt((745 * length2 / pitch) ** 2 + 157.5e6) / (85 * shaft2**3),
        pitch / 40,
        5 * module / face,
        face / (12 * module),
        (1.5 * shaft1 + 1.9) / length1,
        (1.1 * shaft2 + 1.9) / length2,
    ]
    return weight, [ratio - 1 for ratio in ratios]


def gear_train(x: Design) -> float:
    """The squared error of four gears' ratio."""
    return float((1 / 6.931 - x["a"] * x["b"] / (x["c"] * x["d"])) ** 2)


@functools.cache
def data_set(name: str, rows: int) -> tuple[Any, Any]:
    """Return the first rows of a data set that comes with scikit-learn, standardised."""
    from sklearn import datasets, preprocessing

    inputs, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    return preprocessing.scale(inputs[:rows]), labels[:rows]


def support_vectors(x: Design) -> float:
    """The squared error of a support vector regression on the diabetes data, over three folds."""
    from sklearn import model_selection, svm

    inputs, labels = data_set("diabetes", 150)
    labels = (labels - labels.mean()) / labels.std()
    with warnings.catch_warnings(action="ignore"):  # that the solver was cut short
        predictions = model_selection.cross_val_predict(svm.SVR(max_iter=3000, **x), inputs, labels, cv=3)
    return float(((predictions - labels) ** 2).mean())


def feature_selection(x: Design) -> float:
    """The error rate of five nearest neighbours on the breast cancer data, and a price for each feature."""
    from sklearn import model_selection, neighbors

    inputs, labels = data_set("breast_cancer", 300)
    kept = [j for j in range(inputs.shape[1]) if x[f"feature{j}"]]
    if not kept:
        return 1.0
    model = neighbors.KNeighborsClassifier(algorithm="kd_tree")
    predictions = model_selection.cross_val_predict(model, inputs[:, kept], labels, cv=3)
    return float((predictions != labels).mean()) + 0.001 * len(kept)


@dataclass(frozen=True)
class Problem:
    function: Callable[[Design], float | Constrained]
    # Variables are as a sweep file has them.
    variables: list[dict[str, Any]]
    constraints: int = 0
    # The best published value, if there is one.
    optimum: float | None = None

    @property
    def name(self) -> str:
        return self.function.__name__


def real(name: str, lower: float, upper: float, log: bool = False) -> dict[str, Any]:
    return {"name": name, "range": [lower, upper], "log": log}


def integer(name: str, lower: int, upper: int) -> dict[str, Any]:
    return {"name": name, "range": [lower, upper], "integer": True}


PROBLEMS = [
    Problem(
        pressure_vessel,
        [integer("shell", 1, 99), integer("head", 1, 99), real("radius", 10, 200), real("length", 10, 200)],
        constraints=4,
        optimum=6059.714335,
    ),
    Problem(
        welded_beam,
        [real("weld", 0.1, 2), real("seam", 0.1, 10), real("height", 0.1, 10), real("width", 0.1, 2)],
        constraints=7,
        optimum=1.724852,
    ),
    Problem(
        spring,
        [real("wire", 0.05, 2), real("coil", 0.25, 1.3), real("turns", 2, 15)],
        constraints=4,
        optimum=0.012665233,
    ),
    Problem(
        speed_reducer,
        [
            real("face", 2.6, 3.6),
            real("module", 0.7, 0.8),
            integer("teeth", 17, 28),
            real("length1", 7.3, 8.3),
            real("length2", 7.3, 8.3),
            real("shaft1", 2.9, 3.9),
            real("shaft2", 5, 5.5),
        ],
        constraints=11,
        optimum=2994.471066,
    ),
    Problem(gear_train, [integer(name, 12, 60) for name in "abcd"], optimum=2.700857e-12),
    Problem(
        support_vectors,
        [
            {"name": "kernel", "choices": ["rbf", "poly", "sigmoid"]},
            real("C", 1e-2, 1e2, log=True),
            real("gamma", 1e-4, 0.3, log=True),
            real("epsilon", 1e-2, 1, log=True),
            real("coef0", 0, 1),
            integer("degree", 2, 4),
            {"name": "shrinking", "choices": [True, False]},
        ],
    ),
    Problem(feature_selection, [{"name": f"feature{j}", "choices": [False, True]} for j in range(30)]),
]
