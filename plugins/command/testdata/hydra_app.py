"""A Hydra application that writes the values it was given."""

import json
import os
from pathlib import Path

import hydra
from omegaconf import OmegaConf


@hydra.main(version_base=None)
def main(config):
    values = OmegaConf.to_container(config, resolve=True)
    Path(os.environ["FORETUNE_TRIAL_DIR"], "values.json").write_text(json.dumps(values))
    print("loss=1")


main()
