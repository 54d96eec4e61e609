"""Find the best hyperparameters that a fixed budget can buy."""

import importlib
from typing import TYPE_CHECKING

from foretune._binary import Error
from foretune._optimize import optimize
from foretune._result import Forecast, Record, Result
from foretune._serve import serve
from foretune._space import Choice, Const, Float, Int, Ordinal
from foretune._study import Study
from foretune._trial import Stopped, Trial

__all__ = [
    "Choice",
    "Const",
    "Error",
    "Float",
    "Forecast",
    "Int",
    "Ordinal",
    "Record",
    "Result",
    "Stopped",
    "Study",
    "Trial",
    "optimize",
    "serve",
]

if TYPE_CHECKING:
    from foretune import keras as keras
    from foretune import lightgbm as lightgbm
    from foretune import lightning as lightning
    from foretune import optuna as optuna
    from foretune import sklearn as sklearn
    from foretune import transformers as transformers
    from foretune import xgboost as xgboost
else:

    def __getattr__(name: str) -> object:
        """Import an integration when it is first used, since each needs its library."""
        if name in ("keras", "lightgbm", "lightning", "optuna", "sklearn", "transformers", "xgboost"):
            return importlib.import_module(f"foretune.{name}")
        raise AttributeError(f"module 'foretune' has no attribute {name!r}")
