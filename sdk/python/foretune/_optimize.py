"""Run a function's trials in this process."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Callable, SupportsFloat

from foretune._binary import Error, output
from foretune._client import say
from foretune._function import Function
from foretune._result import Result
from foretune._study import Settings, Study
from foretune._trial import Stopped, Trial, as_float

if TYPE_CHECKING:
    from typing_extensions import Unpack

_GRACE = 1.0  # seconds for which Ctrl-C waits for trials on other threads
_FRAME = 0.1  # seconds between drawings of the progress bar


def optimize(
    train: Callable[..., SupportsFloat | None],
    space: Mapping[str, Any],
    *,
    progress: bool = True,
    **settings: Unpack[Settings],
) -> Result:
    """Spend a budget of trials, cost or time on train, and return what was found.

    train is a function as for foretune.serve: it takes a Trial, then each active parameter by name, and returns the
    loss. An exception fails that trial. With parallel above 1 it runs on that many threads. Ctrl-C returns what there
    is so far; otherwise a study that ends with no best trial raises Error.
    """
    function = Function(train)
    declared = [{**p, "name": name} if isinstance(p, Mapping) else {"name": name} for name, p in space.items()]
    if problems := "\n".join(function.problems(declared)):
        raise TypeError(problems)
    with Study(space, inputs=_inputs(train) if settings.get("dir") else None, **settings) as study:
        run = _Run(study, function, progress)
        with run.interruptible():
            run.all(settings.get("parallel") or 1)
            run.draw(last=True)
            study.close()
            result = study.result()
    if result.best is None and not study._interrupted:
        try:
            output("best", str(result._folder()))
        except Error as error:
            error.result = result
            raise error from run.failure
    if run.halted:
        say(run.halted)
    return result


def _inputs(train: Any) -> dict[str, str] | None:
    """Return a digest of the function's source, and of the plain values that a partial binds."""
    bound: list[Any] = []
    while isinstance(train, functools.partial):
        bound += [*enumerate(train.args), *train.keywords.items()]
        train = train.func
    try:
        source = inspect.getsource(train if inspect.isroutine(train) else type(train).__call__)
    except (OSError, TypeError):
        say("The function's source cannot be found, so a resume will not notice an edit: change version after one.")
        return None
    source += repr([(key, value) for key, value in bound if isinstance(value, (str, int, float, type(None)))])
    return {"the training function": hashlib.sha256(source.encode()).hexdigest()[:8]}


class _Run:
    def __init__(self, study: Study, function: Function, progress: bool) -> None:
        self._study, self._function, self._progress = study, function, progress
        # On a pipe or in a file, only the last line is worth keeping.
        self._animated = progress and ("ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty()))
        self._drawn, self._training = 0.0, False
        self._change, self._told = threading.Condition(), 0
        self._fault: BaseException | None = None
        self.failure: BaseException | None = None  # the latest trial's that failed
        self.halted = ""

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """Note a Ctrl-C even if a library catches it, so that a half-trained model's loss is never recorded."""

        def interrupt(*_: object) -> None:
            if self._training:  # after that, it could only lose the result
                self._study._interrupted = True
                raise KeyboardInterrupt

        main = threading.current_thread() is threading.main_thread()
        ours = main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        try:
            if ours:
                signal.signal(signal.SIGINT, interrupt)
            yield
        finally:
            if ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)

    def all(self, parallel: int) -> None:
        threads = [threading.Thread(target=self._thread, daemon=True) for _ in range(parallel)] if parallel > 1 else []
        try:
            self._training = True
            self.draw()
            for thread in threads:
                thread.start()
            if not threads:
                self._slot()
            while any(thread.is_alive() for thread in threads) and not self._study._interrupted:
                time.sleep(_FRAME / 10)
            self._training = False
        except BaseException as error:  # Lightning, for one, turns Ctrl-C into SystemExit
            self._training = False
            if not isinstance(error, KeyboardInterrupt) and not self._study._interrupted:
                self._fault = error
            self._study._interrupted = True
        deadline = time.monotonic() + _GRACE
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join(max(deadline - time.monotonic(), 0))
        if self._fault:
            raise self._fault

    def _thread(self) -> None:
        try:
            self._slot()
        except BaseException as fault:
            if not self._study._interrupted:
                self._fault, self._study._interrupted = fault, True

    def _slot(self) -> None:
        while not self._study._interrupted:
            told = self._told
            trial, reply = self._study._ask()
            if trial:
                self._train(trial)
                with self._change:
                    self._told += 1
                    self._change.notify_all()
                self.draw()
            elif reply.get("wait"):
                with self._change:
                    while self._told == told and not self._study._interrupted:
                        self._change.wait(_FRAME)
            else:
                self.halted = reply["reason"] if reply.get("halted") else ""
                return

    def _train(self, trial: Trial) -> None:
        try:
            value = self._function(trial)
            loss = None if value is None else as_float(value, "the value that the training function returns")
            if loss is None and not self._study._interrupted:
                self._study.tell(trial)  # which is refused if it has reported nothing
        except (Exception, Stopped) as error:
            if not self._study._interrupted:
                self._fail(trial, error)
        else:
            if loss is not None and not self._study._interrupted:
                self._study.tell(trial, loss)  # an error here, such as a full disk, is not the trial's

    def _fail(self, trial: Trial, error: BaseException) -> None:
        self._study.tell(trial, error=error)
        if not isinstance(error, Stopped):
            self.failure = error
            if self._progress:
                say(f"Trial {trial.number} failed: {type(error).__name__}: {error}")

    def draw(self, last: bool = False) -> None:
        if not (last and self._progress or self._animated and time.monotonic() > self._drawn + _FRAME):
            return
        self._drawn = time.monotonic()
        reply, width = self._study._client.call("status"), 16
        line = f"[{'#' * round(width * reply.get('share', 0)):{width}}] {reply['status']}"
        if self._animated:
            line = "\r" + (line if last else line[:79]).ljust(79)
        print(line, end="\n" if last else "", file=sys.stderr, flush=True)
