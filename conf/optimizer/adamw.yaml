# Adam with decoupled weight decay.
name: adamw
lr: 2e-3
weight_decay: 0.05
betas: [0.9, 0.99]
