"""The steps that turn a user's data into a network's arrays, as a model stores them."""
