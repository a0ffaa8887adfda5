# Mutants that `verify` passes, each with the reason that it changes no result. These labels are model-labelled.
# An entry has `functions`, `reason`, and usually `line` and `becomes`: parts of the old and the new line.
