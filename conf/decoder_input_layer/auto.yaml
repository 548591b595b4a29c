# One linear layer where the decoder needs another width than the latent's, and otherwise none.
widths: []
linear: null
