dtypes: &a [*a]
