# One linear layer.
widths: []
linear: true
