# A foretune study. Validate it with `foretune check`; run or resume it with `foretune run`.

budget: {trials: 30}                   # or cost, or time: 8h
metric: {name: loss, goal: minimize}   # the trainer prints it, as in "loss: 0.25"

parameters:
  lr:        {type: float, min: 1e-5, max: 1e-1, log: true}   # add guess: 3e-4 to try your own value first
  layers:    {type: int, min: 1, max: 8}
  batch:     {type: ordinal, values: [16, 32, 64, 128]}
  optimizer: {type: choice, values: [sgd, adam]}
  # momentum: {type: float, min: 0, max: 0.99, when: {optimizer: [sgd]}}

trainer:
  # Your program, run in this file's folder. ${args} becomes --lr=0.001 --layers=3 and so on; ${lr} is one value.
  command: [python, train.py, "${args}"]
  # timeout: 2h      # for each trial
  # gpus: [0, 1]     # runs one trial on each at a time

# steps: 50          # a full trial prints its loss this many times; poor ones are then stopped early
# version: v1        # change it when your code or data change, so that old results never pass as new
