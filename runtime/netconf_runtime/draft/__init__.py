"""A DL4J network while an importer puts it together. Nothing here knows a file format."""
