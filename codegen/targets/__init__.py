"""One package for each kind of output. They never import each other."""
