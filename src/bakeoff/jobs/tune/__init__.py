"""Finding a better judge from labelled pairs, and proving it on pairs that were held out."""
