# @package _global_
# Off-design flowfields and forces from an airfoil's design-point flowfield.
defaults:
  - /data: surface
  - /encoder: film
  - /decoder: ${encoder}
  - /concat: ed
  - /code_layer: none
  - /decoder_input_layer: auto
  - /loss: default
  - _self_

experiment: flogen.airfoil.experiment
latent_dim: 32  # counts the conditions
residual: true  # predict the change from the prior
gate: true  # also let the network scale how the prior differs from the mean field
geometry: true  # give the network the airfoil's shape and each point's position
finetune:
  checkpoint: null  # start from this run's network, weights and scaling
  freeze_encoder: false
