"""Time foretune.optimize beside Optuna, with the package installed. Optuna's GP sampler needs PyTorch and SciPy."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from typing import Any, Callable

import optuna

import foretune

NAMES = [f"x{i}" for i in range(6)]
SPACE = {name: foretune.Float(0, 1) for name in NAMES}


def loss(_trial: object = None, **params: float) -> float:
    return sum((x - 0.3) ** 2 for x in params.values())


def seconds(run: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        began = time.perf_counter()
        run()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(repeats))


def ours(trials: int, **settings: Any) -> Callable[[], object]:
    return lambda: foretune.optimize(loss, SPACE, trials=trials, progress=False, **settings)


def theirs(sampler: Callable[[], optuna.samplers.BaseSampler]) -> Callable[[], object]:
    def objective(trial: optuna.Trial) -> float:
        return loss(**{name: trial.suggest_float(name, 0, 1) for name in NAMES})

    return lambda: optuna.create_study(sampler=sampler()).optimize(objective, n_trials=100)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    script = (
        "import foretune; foretune.optimize(lambda trial: 0, {'x': foretune.Float(0, 1)}, trials=1, progress=False)"
    )
    start = seconds(lambda: subprocess.run([sys.executable, "-c", script], check=True), 9)
    print(f"a new interpreter, to the result of one trial: {start:.3f} s")
    for trials in (100, 5000):  # a random draw stands for no decision
        extra = seconds(ours(trials, strategy="random"), 5) - seconds(ours(1, strategy="random"), 5)
        print(f"each of {trials} trials, beyond the decision: {1000 * extra / (trials - 1):.2f} ms")
    own = seconds(ours(100), 3)
    print(f"100 trials: {own:.2f} s")
    samplers: dict[str, Any] = {
        "foretune's sampler": lambda: foretune.optuna.Sampler(trials=100),
        "its TPE": optuna.samplers.TPESampler,
        "its GP sampler": optuna.samplers.GPSampler,
    }
    for name, sampler in samplers.items():
        other = seconds(theirs(sampler), 3)
        print(f"  in Optuna, with {name}: {other:.2f} s, {other / own:.1f} times as long")
