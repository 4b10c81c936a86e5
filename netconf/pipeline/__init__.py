"""How raw columns become a network's inputs, and the recipe that says so for a whole run."""
