# Explicit: the real code joins the encoder's features, and goes to the decoder.
reads: target
stochastic: true
code: joined
index_loss: kl_prior
index_weight: 0.3
code_std: 0.0
