# The training frameworks whose metrics are read. They have an environment of their own, as they pin protobuf and NumPy.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch-cpu
  - lightning=2.6
  - rich # with it, Lightning draws another bar
  - transformers=5
  - httpcore>=1 # httpx, which transformers imports, allows older ones that it cannot use
  - accelerate
  - keras=3
  - tensorflow-cpu # writes Keras's TensorBoard events
  - tensorboard
  - hydra-core=1.3
  - wandb
  - mlflow-skinny
