# Encoder-decoder: a fixed latent from the prior.
reads: prior
stochastic: false
code: given
index_loss: null
index_weight: 0.0
code_std: 0.0
