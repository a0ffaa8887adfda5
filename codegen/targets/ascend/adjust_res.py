def generate(spec, chip):
    return {}
