"""Embeddings, REINFORCE, path mining, and fitting and calibrating the scorer."""
