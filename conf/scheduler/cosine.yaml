# Warm-up, then half a cosine.
shape: cosine
warmup: 0.03  # share of the run spent rising to the peak rate
decay: 0.97  # share of the run, at its end, spent falling
final: 0.0  # last rate over peak rate
