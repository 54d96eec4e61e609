"""Copy what a script logs to Weights & Biases or MLflow into a file that foretune follows, and mend srun's terminal.

Python runs this file as it starts, because foretune puts its folder on PYTHONPATH.
The script's own logging goes on as before.
"""

from __future__ import annotations

import functools
import importlib.machinery
import importlib.util
import json
import numbers
import os
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
LIBRARY = os.environ.get("FORETUNE_TRACKER", "")

_runs: dict[object, int] = {}
_inside = threading.local()


def _plain(value: Any) -> Any:
    """Return a value as JSON can hold it. What is not one number, such as an image, becomes null."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, str):
        return value[:100]
    if isinstance(value, numbers.Integral):
        return int(value)
    try:
        return float(value.item() if hasattr(value, "item") else value)
    except Exception:
        return None


def _write(run: object, values: Mapping[str, Any], step: Any = None) -> None:
    """Append one line. Runs are numbered, since a script may start one for each fold."""
    row = _plain(values)
    if step is not None:
        row.setdefault("step", _plain(step))
    row.setdefault("run", _runs.setdefault(run, len(_runs) + 1))
    with open(os.path.join(HERE, LIBRARY + ".jsonl"), "ab", buffering=0) as file:
        file.write(json.dumps(row).encode() + b"\n")


def _after(owner: Any, name: str, copy: Callable[..., None]) -> None:
    """Call copy after each successful call of a method, unless another such method made that call."""
    method = getattr(owner, name)

    @functools.wraps(method)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        outermost = not getattr(_inside, "call", False)
        _inside.call = True
        try:
            result = method(*args, **kwargs)
        finally:
            _inside.call = not outermost
        if outermost:
            copy(*args, **kwargs)
        return result

    setattr(owner, name, wrapped)


def _watch_wandb(wandb: Any) -> None:
    def log(run: Any, data: Mapping[str, Any], step: Any = None, *_: Any, **__: Any) -> None:
        _write(run.id, data, step)

    def update(_summary: Any, d: Mapping[str, Any]) -> None:
        if wandb.run is not None:
            _write(wandb.run.id, {key: value for key, value in d.items() if not str(key).startswith("_")})

    def lacks_account(error: Exception) -> bool:
        return isinstance(error, wandb.errors.UsageError) and "api key" in str(error).lower().replace("_", " ")

    def init(*args: Any, **kwargs: Any) -> Any:
        _inside.call = True  # what a resumed run restores is not this trial's
        try:
            run = real_init(*args, **kwargs)
        except Exception as error:
            if not lacks_account(error):
                raise
            run = real_init(*args, **{**kwargs, "mode": "offline"})
        finally:
            _inside.call = False
        if "log" in vars(run):  # a disabled run has a method of its own
            _after(run, "log", functools.partial(log, run))
            wandb.log = run.log
        return run

    def login(*args: Any, **kwargs: Any) -> Any:
        try:
            return real_login(*args, **kwargs)
        except Exception as error:
            if not lacks_account(error):
                raise
            return False

    real_init, real_login = wandb.init, wandb.login
    wandb.init, wandb.login = functools.wraps(real_init)(init), functools.wraps(real_login)(login)
    _after(wandb.sdk.wandb_run.Run, "log", log)
    _after(wandb.sdk.wandb_summary.SummaryDict, "update", update)


def _watch_mlflow(client: Any) -> None:
    # MLflow's default store is a database, which mlflow-skinny cannot open.
    if importlib.util.find_spec("sqlalchemy") is None and not os.path.exists("mlruns"):
        os.environ.setdefault("MLFLOW_TRACKING_URI", os.path.join(os.path.dirname(HERE), "mlruns"))
    zeros: dict[tuple[str, str], int] = {}

    def step_of(run: str, key: str, step: int | None) -> int:
        """Count the values of a key that is logged without steps, to all of which MLflow gives 0."""
        if step:
            zeros.pop((run, key), None)
            return step
        zeros[run, key] = zeros.get((run, key), -1) + 1
        return zeros[run, key]

    def log_metric(
        _client: Any, run_id: str, key: str, value: Any, timestamp: Any = None, step: Any = None, *_: Any, **__: Any
    ) -> None:
        _write(run_id, {key: value}, step_of(run_id, key, step))

    def log_batch(_client: Any, run_id: str, metrics: Any = (), *_: Any, **__: Any) -> None:
        rows: dict[int, dict[str, Any]] = {}
        for metric in metrics:
            if not metric.key.startswith("system/"):
                rows.setdefault(step_of(run_id, metric.key, metric.step), {})[metric.key] = metric.value
        for step, row in rows.items():
            _write(run_id, row, step)

    _after(client.MlflowClient, "log_metric", log_metric)
    _after(client.MlflowClient, "log_batch", log_batch)


class _Watcher:
    """Calls watch with a module once that has been imported, so that a script which never does so pays nothing."""

    def __init__(self, name: str, watch: Callable[[Any], None]) -> None:
        self.name, self.watch, self.busy = name, watch, False

    def find_spec(self, name: str, *_: Any) -> Any:
        if name != self.name or self.busy:
            return None
        self.busy = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.busy = False
        if spec is not None and spec.origin is not None:  # a folder of logs named wandb has no origin
            load = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                load(module)
                try:
                    self.watch(module)
                except AttributeError as error:
                    print(f"foretune: cannot follow this version of {LIBRARY}: {error}", file=sys.stderr)

            spec.loader.exec_module = exec_module
        return spec


def _size_the_terminal() -> None:
    """Give a size to the terminal that srun makes, which is 0 by 0. On that, tqdm draws nothing."""
    for descriptor in 1, 2:
        if sys.platform != "win32" and os.isatty(descriptor) and not os.get_terminal_size(descriptor).lines:
            import fcntl
            import struct
            import termios

            fcntl.ioctl(descriptor, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))


def _run_the_users_own() -> None:
    """Run the sitecustomize that this one hides, if there is one."""
    others = [path for path in sys.path if os.path.abspath(path) != HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


if LIBRARY == "wandb":
    sys.meta_path.insert(0, _Watcher("wandb", _watch_wandb))
elif LIBRARY == "mlflow":
    sys.meta_path.insert(0, _Watcher("mlflow.tracking.client", _watch_mlflow))
_size_the_terminal()
_run_the_users_own()
