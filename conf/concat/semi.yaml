# Semi-implicit: the encoder estimates the code, but the decoder gets the real one.
reads: target
stochastic: true
code: estimated
index_loss: kl_prior
index_weight: 0.3
code_std: 0.0
