dtypes: !!python/object/apply:os.getcwd []
