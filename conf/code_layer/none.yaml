# The code goes to the decoder as it is. code_layer=[20,30] sets the widths of layers that it passes first.
widths: []
