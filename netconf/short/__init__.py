"""The short form: the builder's DSL as plain data, for YAML and JSON files."""
