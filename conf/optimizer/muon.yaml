# Muon on weight matrices, AdamW on the rest.
name: muon
lr: 2e-3
weight_decay: 0.05
momentum: 0.95  # Muon's
betas: [0.9, 0.99]  # AdamW's
