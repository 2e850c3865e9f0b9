# PPO for tasks without a config of their own. The four defaults share their network, rollout and update sizes.
params:
  algo: {name: a2c_continuous}
  model: {name: continuous_a2c_logstd}
  network:
    name: actor_critic
    separate: true
    space:
      continuous:
        mu_activation: None
        sigma_activation: None
        mu_init: {name: default}
        sigma_init: {name: const_initializer, val: 0}
        fixed_sigma: true
    mlp:
      units: [64, 64]
      activation: elu
      initializer: {name: default}
  config:
    name: default
    horizon_length: 32
    max_epochs: 100
    mini_epochs: 5
    minibatch_size_per_env: 8
    learning_rate: 0.001
    lr_schedule: null
    gamma: 0.99
    tau: 0.95
    e_clip: 0.2
    entropy_coef: 0.0
    critic_coef: 2.0
    clip_value: false
    bounds_loss_coef: 0.0001
    grad_norm: 1.0
    truncate_grads: true
    normalize_input: true
    normalize_value: true
    normalize_advantage: true
    value_bootstrap: true
    reward_shaper: {scale_value: 1.0}
    mixed_precision: false
    # Compiling needs a C++ compiler, and takes longer than most default runs.
    torch_compile: false
