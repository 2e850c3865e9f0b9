# PPO for tasks without a config of their own. The four defaults share their network, rollout and update sizes.
policy: MlpPolicy
policy_kwargs: {net_arch: [64, 64], activation_fn: nn.ELU}
n_steps: 32
# In frames. Null means 100 iterations.
n_timesteps: null
n_epochs: 5
# Null means the rollout divided by n_minibatches.
batch_size: null
n_minibatches: 4
learning_rate: 0.001
gamma: 0.99
gae_lambda: 0.95
clip_range: 0.2
ent_coef: 0.0
vf_coef: 0.5
max_grad_norm: 1.0
normalize_input: true
normalize_value: true
