"""A fitted model, and the one pipeline that answers with it."""
