# Variational, with the exact code.
reads: prior
stochastic: true
code: given
index_loss: kl_normal
index_weight: 1e-5
code_std: 0.0
