"""The one call that makes a script a plugin."""

from __future__ import annotations

import os
import sys
from typing import Callable, SupportsFloat

from foretune._function import Function
from foretune._trial import refuse_other_ranks


def serve(train: Callable[..., SupportsFloat | None]) -> None:
    """Run train for each trial that foretune sends, and return when it has no more.

    train takes a Trial, then each active parameter as a keyword argument; if it takes only the Trial, it
    reads trial.params. It returns the loss, or None to let its last report count. It runs on the main thread,
    which must be the one that calls serve. Load data before calling serve: that time is charged to no trial.

    If the script was not started by foretune, serve says so and exits with status 1.
    """
    function = Function(train)
    refuse_other_ranks()
    # Taken out of the environment, so that a data loader's child which imports the script cannot serve as well.
    if os.environ.pop("FORETUNE_PLUGIN", None) != "trainer":
        sys.exit(
            "This script is a foretune plugin. Name it under trainer.plugin in a study file, "
            'and call foretune.serve under `if __name__ == "__main__":`.'
        )
    # gRPC reads these as it loads. Its fork handlers can hang or crash a data loader's children, which never use it.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    try:
        from foretune._server import Server
    except ModuleNotFoundError as error:
        sys.exit(f"A plugin needs grpcio and protobuf, but {error.name} is missing: pip install grpcio protobuf")

    Server(function, os.environ.pop("FORETUNE_PLUGIN_TOKEN", "")).serve()
