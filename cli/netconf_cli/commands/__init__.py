"""One module for each command, holding a function of the same name. Each imports the runtime only when it runs."""
