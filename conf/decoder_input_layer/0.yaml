# No layer.
widths: []
linear: false
