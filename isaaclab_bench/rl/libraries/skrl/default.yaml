# PPO for tasks without a config of their own. The four defaults share their network, rollout and update sizes.
models:
  separate: true
  policy:
    class: GaussianMixin
    initial_log_std: 0.0
    network: [{name: net, input: OBSERVATIONS, layers: [64, 64], activations: elu}]
    output: ACTIONS
  value:
    class: DeterministicMixin
    network: [{name: net, input: OBSERVATIONS, layers: [64, 64], activations: elu}]
    output: ONE
memory: {class: RandomMemory, memory_size: -1}
agent:
  class: PPO
  rollouts: 32
  learning_epochs: 5
  mini_batches: 4
  learning_rate: 0.001
  discount_factor: 0.99
  gae_lambda: 0.95
  ratio_clip: 0.2
  value_clip: 0.0
  entropy_loss_scale: 0.0
  value_loss_scale: 1.0
  grad_norm_clip: 1.0
  time_limit_bootstrap: true
  observation_preprocessor: RunningStandardScaler
  value_preprocessor: RunningStandardScaler
trainer: {class: SequentialTrainer, timesteps: 3200}
