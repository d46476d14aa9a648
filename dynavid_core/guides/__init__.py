"""Motion in the forms that public video models take."""
