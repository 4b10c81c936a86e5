"""What runs a network: batches, passes, updates and their replay. `Network` is its public face."""
