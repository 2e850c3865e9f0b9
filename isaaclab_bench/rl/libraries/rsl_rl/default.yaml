# PPO for tasks without a config of their own. The four defaults share their network, rollout and update sizes.
num_steps_per_env: 32
max_iterations: 100
save_interval: 1000000000
clip_actions: null
init_at_random_ep_len: false
check_for_nan: true
obs_groups: {actor: [policy], critic: [policy]}
actor:
  class_name: MLPModel
  hidden_dims: [64, 64]
  activation: elu
  obs_normalization: true
  distribution_cfg: {class_name: GaussianDistribution, init_std: 1.0, std_type: log}
critic:
  class_name: MLPModel
  hidden_dims: [64, 64]
  activation: elu
  obs_normalization: true
algorithm:
  class_name: PPO
  num_learning_epochs: 5
  num_mini_batches: 4
  learning_rate: 0.001
  schedule: fixed
  desired_kl: 0.01
  gamma: 0.99
  lam: 0.95
  clip_param: 0.2
  entropy_coef: 0.0
  value_loss_coef: 1.0
  use_clipped_value_loss: false
  max_grad_norm: 1.0
  rnd_cfg: null
