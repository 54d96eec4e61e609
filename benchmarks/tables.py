"""Train scikit-learn models over grids, and write the runs as tables: python tables.py FOLDER

No constant of the planner is fitted on these, so they show how it does on new kinds of task.
"""

import csv
import gzip
import itertools
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

Grid = Mapping[str, Sequence[Any]]
Model = Callable[..., Any]


def powers(low: float, high: float, count: int) -> list[float]:
    return [float(f"{v:.3g}") for v in np.logspace(low, high, count)]


def nearest(neighbours: Model) -> Model:
    return lambda components, whiten, **rest: make_pipeline(PCA(components, whiten=whiten), neighbours(**rest))


# Each family has a classifier, a regressor and a grid.
FAMILIES: dict[str, tuple[Model, Model, Grid]] = {
    "svm": (
        SVC,
        SVR,
        {
            "C": powers(-2, 3, 16),
            "gamma": powers(-5, 0, 16),
            "kernel": ["rbf", "sigmoid", "poly"],
            "coef0": [0, 1],
            "max_iter": [3000],
        },
    ),
    "tree": (
        DecisionTreeClassifier,
        DecisionTreeRegressor,
        {
            "max_depth": [1, 2, 3, 5, 7, 10, 15],
            "min_samples_split": [2, 5, 10, 20, 50],
            "min_samples_leaf": [1, 2, 4, 8, 16, 32],
            "max_features": [0.1, 0.3, 0.5, 0.7, 1.0],
            "ccp_alpha": powers(-4, -1, 5),
            "splitter": ["best", "random"],
            "random_state": [0],
        },
    ),
    "boosting": (
        HistGradientBoostingClassifier,
        HistGradientBoostingRegressor,
        {
            "learning_rate": powers(-2, 0, 8),
            "max_leaf_nodes": [2, 4, 8, 16],
            "min_samples_leaf": [2, 6, 20, 60],
            "l2_regularization": powers(-2, 2, 4),
            "max_features": [0.2, 0.5, 1.0],
            "max_iter": [5, 12, 30],
            "max_bins": [32],
            "random_state": [0],
        },
    ),
    "sgd": (
        SGDClassifier,
        SGDRegressor,
        {
            "alpha": powers(-6, 0, 9),
            "eta0": powers(-5, 0, 11),
            "learning_rate": ["constant", "invscaling", "adaptive"],
            "l1_ratio": [0, 0.15, 0.5, 1],
            "max_iter": [1, 3, 8, 20],
            "penalty": ["elasticnet"],
            "random_state": [0],
        },
    ),
    "network": (
        MLPClassifier,
        MLPRegressor,
        {
            "learning_rate_init": powers(-4, 0, 9),
            "alpha": powers(-4, 1, 6),
            "hidden_layer_sizes": [4, 12, 32, 96],
            "batch_size": [32, 64, 128, 200],
            "activation": ["relu", "tanh", "logistic"],
            "solver": ["adam", "sgd"],
            "max_iter": [12],
            "random_state": [0],
        },
    ),
    "neighbours": (
        nearest(KNeighborsClassifier),
        nearest(KNeighborsRegressor),
        {
            "components": range(1, 11),
            "whiten": [False, True],
            "n_neighbors": [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64],
            "weights": ["uniform", "distance"],
            "p": [1, 2],
        },
    ),
}

# Each data set is small and ships with scikit-learn. The first part trains, and the rest validates.
DATA: dict[str, tuple[Any, Any]] = {
    "digits": datasets.load_digits(return_X_y=True),
    "diabetes": datasets.load_diabetes(return_X_y=True),
    "friedman": datasets.make_friedman1(1000, noise=1, random_state=0),
}


def write(path: Path, model: Model, grid: Grid, x: Any, y: Any) -> None:
    """Write a row for each point of the grid. The loss is 1 − accuracy, or 1 − R²."""
    x_train, x_test, y_train, y_test = train_test_split(scale(x), y, train_size=250, random_state=0)
    varied = [name for name, values in grid.items() if len(values) > 1]
    path.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(path, "wt", newline="") as file:
        table = csv.writer(file)
        table.writerow([*varied, "loss"])
        for values in itertools.product(*grid.values()):
            settings = dict(zip(grid, values))
            try:
                loss = 1 - model(**settings).fit(x_train, y_train).score(x_test, y_test)
            except ValueError:  # the weights overflowed
                loss = np.inf
            table.writerow([*(settings[name] for name in varied), f"{loss:.6g}"])


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")  # most settings are poor, and do not converge
    for family, (classifier, regressor, grid) in FAMILIES.items():
        for name, (x, y) in DATA.items():
            path = folder / f"sklearn_{family}" / f"{name}.csv.gz"
            if name != "digits":
                write(path, regressor, grid, x, scale(y))
            else:  # boosting grows a tree for each class, so it only tells odd from even
                write(path, classifier, grid, x, y % 2 if family == "boosting" else y)
            print(path, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
