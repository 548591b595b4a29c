# Its widths and sizes mirror the encoder's.
_target_: flogen.models.film.FilmDecoder
embedding_dim: 128
