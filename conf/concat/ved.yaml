# Variational: a sampled latent pulled towards N(0, 1), and a slightly blurred code.
reads: prior
stochastic: true
code: given
index_loss: kl_normal
index_weight: 1e-5
code_std: 0.002  # in standard deviations of each condition
