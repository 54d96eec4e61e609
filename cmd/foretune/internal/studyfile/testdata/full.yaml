# Every key of a study file.
seed: 7
version: 1.10
budget: {trials: 40, cost: 1e3, time: 1d12h}
parallel: 2
metric: {name: val_acc, goal: maximize, summary: best, min: 0, max: 100}
steps: 50
dir: runs
strategy: {name: lam2016, horizon: 3, discount: 0.9, nodes: 5, effort: 2}
model: {kernel: squared-exponential, lengthscale: 0.1, variance: 4, noise: 1e-3}
parameters:
  lr:        {type: float, min: 1e-5, max: 1e-1, log: true}
  dropout:   {type: float, min: 0, max: 0.5, step: 0.05}
  momentum:  {type: float, min: 0, max: 0.99, when: {optimizer: [sgd]}}
  layers:    {type: int, min: 1, max: 8}
  batch:     {type: ordinal, values: [16, 32, 64, 128]}
  optimizer: {type: choice, values: [sgd, adam]}
  data:      {type: const, value: café}
bounds:
  latency: {max: 10}
  recall: {min: 0.5, max: 1}
stop: {target: 0, min_gain: 0.001}
first:
  - {lr: 0.001, dropout: 0, layers: 2, batch: 32, optimizer: adam}
start_from: [old.yaml]
trainer:
  command: [python, train.py, "${args}", --tag, 1.50]
  timeout: 2h
  retries: 2
  grace: 45s
  gpus: [0, "1,2"]
  env: {OMP_NUM_THREADS: 4}
  pattern: 'acc (\S+)'
  cost: gpu_hours
temporal: {address: "127.0.0.1:7233", namespace: team, lost_after: 1m}
