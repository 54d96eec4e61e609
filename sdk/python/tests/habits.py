"""A plugin whose trials each do one thing that real training scripts do. The trial's task names it."""

from __future__ import annotations

import copy
import io
import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import foretune
from foretune import Trial


def pid(trial: Trial) -> float:
    print(f"output of trial {trial.number}")
    return os.getpid()


def fields(trial: Trial) -> float:
    assert threading.current_thread() is threading.main_thread()
    assert trial.dir is not None
    fields = (trial.number, trial.id, trial.slot, trial.seed, trial.steps, trial.stopped_at)
    (trial.dir / "fields").write_text(" ".join(map(str, fields)))
    with trial.queued():
        pass
    return 1


def numpy_scalars(trial: Trial) -> np.float32:
    trial.report(np.int64(1), np.float16(0.5))
    trial.set_metric("size", np.uint8(3))
    trial.set_cost(np.array(2.0))
    return np.float32(0.25)


def number_of(trial: Trial) -> int:
    return trial.number


def loaders(trial: Trial) -> float:
    total = 0
    for method in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context(method).Pool(2) as pool:
            total += pool.apply(number_of, [trial])
            trial.report(total, total)
    return total / len(multiprocessing.get_all_start_methods())


def report_once(trial: Trial) -> None:
    trial.report(1, 1)


def report_in_child(trial: Trial) -> None:
    with multiprocessing.Pool(1) as pool:
        pool.apply(report_once, [trial])


def crash_with_loader(trial: Trial) -> None:
    loader = multiprocessing.get_context("fork").Process(target=time.sleep, args=[3600])
    loader.start()
    print(f"loader {loader.pid}")
    os._exit(9)


def threads(trial: Trial) -> float:
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda step: copy.deepcopy(trial).report(step, 1), range(1, 41)))
    return 1


def replace_stdout(trial: Trial) -> float:
    sys.stdout = io.StringIO()
    sys.stdout.close()
    return 1


def catch_everything(trial: Trial) -> None:
    while True:
        try:
            trial.report(1, os.getpid())
        except Exception:
            continue


def sleep(trial: Trial) -> None:
    try:
        trial.report(1, 1)
        print("asleep")
        time.sleep(3600)
    except foretune.Stopped as stop:
        print(f"cleaning up: {stop}")
        raise


def no_loss(trial: Trial) -> None:
    pass


def wrong_type(trial: Trial) -> dict[str, float]:
    return {"loss": 0.5}


def step_zero(trial: Trial) -> None:
    trial.report(0, 1)


def exits(trial: Trial) -> None:
    sys.exit("bad flags")


if __name__ == "__main__":
    foretune.serve(lambda trial: globals()[trial.params["task"]](trial))
