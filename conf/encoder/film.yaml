_target_: flogen.models.film.FilmEncoder
hidden_dims: [32, 64, 96, 128]  # one a level; each level halves the size
embedding_dim: 128
patch: [1, 4]  # points gathered into one at the first level, along [i, j]; a profile has only i
fold: true  # cut at the middle of i, and let both sides of the airfoil share their weights
position_gain: 3.0  # how fast the position embedding is learnt
