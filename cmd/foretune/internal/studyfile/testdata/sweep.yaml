name: tagger
project: speech
entity: lab
description: A sweep as it is written for Weights & Biases.
program: fit.py
method: bayes
run_cap: 25
metric:
  name: dev/f1
  goal: maximize
  target: 0.97
early_terminate:
  type: hyperband
  min_iter: 3
parameters:
  augment:
    values: [yes, off]
  encoder:
    parameters:
      width:
        values: [256, 64, 128]
      attention:
        parameters:
          heads:
            min: 1
            max: 4
  schedule.warmup:
    value: null
