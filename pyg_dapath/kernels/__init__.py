"""All compiled code, with the records that it reads, under one cache key."""
