_target_: flogen.models.film.FilmEncoder
hidden_dims: [32, 64, 96, 128]  # one a level; each level halves the size
embedding_dim: 128
patch: null  # points folded into one at the first level, each way; null: 1 in a profile, 2 in a field
