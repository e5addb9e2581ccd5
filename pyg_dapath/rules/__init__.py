"""Relation paths: the graph that they run on, and how they are found and chosen."""
