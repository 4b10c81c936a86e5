"""What is the same in Keras and DL4J, written once for import and export."""
