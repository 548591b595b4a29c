# Autoencoder: a fixed latent, pulled towards that of the airfoil's prior.
reads: target
stochastic: false
code: given
index_loss: mse_prior
index_weight: 10.0
code_std: 0.0
