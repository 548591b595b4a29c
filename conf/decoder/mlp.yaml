_target_: flogen.models.mlp.MlpDecoder
hidden_dims: [64, 128, 256]
actv: leaky_relu
bn: false
