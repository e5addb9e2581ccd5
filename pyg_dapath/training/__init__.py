"""``fit``, and its stages: splitting, walking, training each relation, calibrating."""
