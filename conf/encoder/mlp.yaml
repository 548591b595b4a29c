_target_: flogen.models.mlp.MlpEncoder
hidden_dims: [256, 128, 64]
actv: leaky_relu
bn: false
