"""Relation paths, their trie, and the kernels that find, follow and ground them."""
