import functools
import gc
import json
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest

import foretune
from foretune import Choice, Const, Float, Int
from foretune._callback import report

LINE = {"x": Float(0, 1)}


def bowl(trial, x):
    return (x - 0.3) ** 2


def optimize(train=bowl, space=LINE, **settings):
    return foretune.optimize(train, space, **{"trials": 8, "progress": False, **settings})


def children():
    return [pid for task in Path("/proc/self/task").iterdir() for pid in (task / "children").read_text().split()]


def test_the_result_holds_what_the_function_gave():
    seen = {}

    def train(trial, x, kind, n=None):
        trial.set_metric("size", np.float32(2))
        trial.set_cost(3)
        seen[trial.number] = (trial.params, 1 - bowl(trial, x))
        return np.float64(seen[trial.number][1])

    space = {**LINE, "kind": Choice(["a", "b", "c"]), "n": Int(1, 3, when={"kind": "c"})}
    result = optimize(train, space, trials=20, metric="accuracy", goal="maximize")
    assert {t.number: (t.params, t.loss) for t in result.trials} == seen
    assert result.best.loss == max(loss for _, loss in seen.values()) > 0.999
    frame = result.to_pandas()
    assert frame.loc[result.best.number, ["x", "cost", "size"]].tolist() == [result.best.params["x"], 3, 2]
    assert result.best.loss <= result.forecast(trials=5).median <= 1
    assert f"Best: trial {result.best.number}" in str(result)
    assert pickle.loads(pickle.dumps(result)).forecast() == result.forecast(trials=20)
    assert not children()


def test_a_choice_gives_back_the_very_objects(tmp_path):
    objects = [
        (64, 32),
        np.tanh,
        lambda: 1,
        lambda: 2,
        None,
        math.nan,
        "é😀",
        np.int64(7),
        True,
        1,
        1.0,
        np.zeros((900, 900)),
    ]
    space = {"o": Choice(objects, guess=objects[3]), "k": Const(Path), "t": Int(0, 1, when={"o": objects[0]})}
    result = optimize(lambda trial: trial.number, space, trials=30, dir=tmp_path)
    assert {id(t.params["o"]) for t in result.trials} == set(map(id, objects))
    assert result.trials[0].params == {"o": objects[3], "k": Path}
    assert len(result.trials) == len(objects) + 1


def test_stops_returns_bounds_and_a_cost_budget():
    def train(trial, x):
        trial.set_metric("size", 1 - x)
        for step in range(trial.stopped_at + 1, trial.steps + 1):
            trial.set_cost(step / 10)
            trial.report(step, bowl(trial, x) + 0.1 / step)

    result = optimize(train, trials=None, cost=10, steps=10, bounds={"size": {"max": 0.5}})
    stopped = [t for t in result.trials if t.state == "stopped"]
    assert stopped and all(t.loss == bowl(t, t.params["x"]) + 0.1 / t.step for t in stopped)
    assert 0.5 <= result.best.params["x"] < 0.6
    assert 9 <= sum(t.cost for t in result.trials) <= 10 + 1e-9


def test_the_best_steps_metrics_are_kept_and_a_wait_is_free():
    def train(trial, x):
        with trial.queued():
            time.sleep(0.3)
        for step, loss in enumerate([3, 1, 2], 1):
            trial.report(step, loss)
            trial.set_metric("step", step)

    [trial] = optimize(train, trials=1, summary="best").trials
    assert (trial.loss, trial.metrics, trial.cost < 0.3) == (1, {"step": 2}, True)


def test_an_exception_fails_its_trial_and_keeps_its_traceback(capsys):
    def train(trial, x):
        return {2: lambda: 1 / 0, 3: lambda: int("x" * 3_000_000), 4: lambda: "text", 5: lambda: None}.get(
            trial.number, lambda: x
        )()

    trials = optimize(train, progress=True).trials
    assert [t.state for t in trials[:6]] == ["complete", "failed", "failed", "failed", "failed", "complete"]
    assert "Traceback" in trials[1].error and "1 / 0" in trials[1].error
    assert "must be a number" in trials[3].error and "reported nothing" in trials[4].error
    shown = capsys.readouterr().err
    assert "Trial 2 failed: ZeroDivisionError" in shown and "[################] 8/8 trials" in shown

    with pytest.raises(foretune.Error, match="10 failures in a row") as halt:
        optimize(lambda trial: 1 / 0, trials=50)
    assert isinstance(halt.value.__cause__, ZeroDivisionError) and len(halt.value.result.trials) == 10


@pytest.mark.parametrize(
    ("space", "settings", "words"),
    [
        ({"x": Float(2, 1)}, {}, '^parameter "x": min 2 is above max 1'),
        ({"x": Choice("abc")}, {}, "^parameters.x.values: want"),
        (LINE, {"trials": None}, "budget is empty"),
        (LINE, {"metric": "accuracy"}, "goal"),
        (LINE, {"resume": "yes"}, "retune"),
        (LINE, {"start_from": "postgresql://me:secret@db/x"}, "only sqlite"),
    ],
)
def test_mistakes_are_named_by_the_binary(space, settings, words, capsys):
    with pytest.raises(foretune.Error, match=words):
        optimize(space=space, **settings)
    assert not children() and not capsys.readouterr().err


def test_mistakes_in_the_call():
    with pytest.raises(TypeError, match="Choice"):
        optimize(space={"x": [0, 1]})
    with pytest.raises(TypeError, match="'n_trials'; use trials"):
        optimize(n_trials=3)


def test_an_exit_ends_the_study_and_fails_no_trial(tmp_path):
    with pytest.raises(SystemExit):
        optimize(lambda trial, x: sys.exit(143) if trial.number == 2 else np.array([x]), dir=tmp_path)
    assert [t.state for t in optimize(dir=tmp_path, resume="anyway", trials=2).trials] == ["complete"] * 2


def test_a_resume_notices_another_callable(tmp_path):
    class Scaled:
        def __call__(self, trial, by=1):
            return by * trial.params["x"]

    optimize(functools.partial(Scaled(), by=1), dir=tmp_path, trials=2)
    optimize(functools.partial(Scaled(), by=1), dir=tmp_path, trials=3)
    with pytest.raises(foretune.Error, match="has changed"):
        optimize(functools.partial(Scaled(), by=2), dir=tmp_path)


def test_a_callback_counts_on_over_fits_and_insists_on_a_stop():
    def two_fits(trial, x):
        for step, loss in [(1, 4), (2, 3), (3, 2), (1, 1)]:
            report(step, {"loss": loss}, None)

    assert [(t.step, t.loss) for t in optimize(two_fits, trials=1).trials] == [(4, 1)]
    epochs = []

    def deaf(trial, x):
        for step in range(1, 21):
            epochs.append(step)
            report(step, {"loss": bowl(trial, x) + 1 / step}, None)

    trials = optimize(deaf, steps=20).trials
    assert len(trials) > 8 and len(epochs) <= 8 * 20 + 2 * len(trials)


def test_a_folder_resumes_and_notices_an_edit(tmp_path):
    first = optimize(dir=tmp_path, trials=4)
    again = optimize(dir=tmp_path, trials=6)
    assert again.trials[:4] == first.trials and len(again.trials) == 6 and again.best.dir.is_dir()
    assert "4/4 trials" in str(first)

    def edited(trial, x):
        return 5 + bowl(trial, x)

    with pytest.raises(foretune.Error, match='the training function has changed.*"retune"'):
        optimize(edited, dir=tmp_path)
    assert optimize(edited, dir=tmp_path, resume="retune").trials[0].params == again.best.params
    assert optimize(edited, start_from=first).trials[0].params == first.best.params


def test_parallel_trials_overlap():
    together = threading.Barrier(4, timeout=60)

    def train(trial, x):
        together.wait()
        return x + trial.slot

    trials = optimize(train, parallel=4).trials
    assert {round(t.loss - t.params["x"]) for t in trials} == {0, 1, 2, 3} and len(trials) == 8


@pytest.mark.parametrize("parallel", [1, 2])
@pytest.mark.parametrize("swallowed", [False, True])
def test_ctrl_c_returns_what_there_is(parallel, swallowed, tmp_path):
    def train(trial, x):
        if trial.number == 4 and not (tmp_path / "once").exists():
            (tmp_path / "once").touch()
            try:
                os.kill(os.getpid(), signal.SIGINT)
                while not trial.stopping:
                    time.sleep(0.01)
            except KeyboardInterrupt:
                if not swallowed:
                    raise
            return -1
        time.sleep(0.02)
        return x

    result = optimize(train, parallel=parallel, trials=50, dir=tmp_path)
    assert result.trials[3].state == "running" and result.best.loss >= 0 and len(result.trials) < 50
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert {t.state for t in optimize(train, trials=20, dir=tmp_path).trials} == {"complete"}


def test_no_process_outlives_a_killed_interpreter():
    script = """
import foretune, os, time
study = foretune.Study({"x": foretune.Float(0, 1)}, trials=3, dir="s")
if os.fork() == 0:
    time.sleep(600)  # as a data loader would
print(study._client._process.pid, flush=True)
os.kill(os.getpid(), 9)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, start_new_session=True) as python:
        stat, deadline = Path(f"/proc/{int(python.stdout.readline())}/stat"), time.monotonic() + 60
        try:
            while stat.exists() and ") Z" not in stat.read_text():
                assert time.monotonic() < deadline
                time.sleep(0.01)
        finally:
            os.killpg(python.pid, signal.SIGKILL)


def test_ask_and_tell():
    study = foretune.Study(LINE, trials=2)
    study.add({"x": 0.3}, 0, metrics={"size": 1})
    a, b = study.ask(), study.ask()
    assert study.ask() is None and a.dir is None
    study.tell(b, error="out of memory")
    study.tell(a, math.inf)
    assert [(t.loss, t.error) for t in study.result().trials] == [(0, None), (math.inf, None), (None, "out of memory")]
    with pytest.raises(foretune.Error, match="only in the process"):
        pickle.loads(pickle.dumps(a)).report(1, 0)

    study._client._process.kill()
    with pytest.raises(foretune.Error, match="has ended"):
        study.ask()
    folder = study._folder
    del study, a, b
    gc.collect()
    assert not folder.exists()


def test_a_real_notebook(tmp_path):
    cells = [
        "import foretune\nshift = 0.3",
        "foretune.optimize(lambda trial, x: (x - shift) ** 2, {'x': foretune.Float(0, 1)}, trials=12, dir='s')",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, cwd=str(tmp_path))
    outputs = notebook.cells[1].outputs
    assert "] 12/12 trials" in "".join(output.get("text", "") for output in outputs)
    assert outputs[-1].data["text/html"].startswith("<iframe") and "is the best of 12" in json.dumps(outputs[-1].data)
