# Two layers with batch norm. Hidden widths are multiples of the latent's.
widths: [1]
linear: true
