# Implicit: the encoder estimates the code, and in training the decoder gets that estimate.
reads: target
stochastic: true
code: decoded
index_loss: kl_prior
index_weight: 0.3
code_std: 0.0
