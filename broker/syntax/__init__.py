"""Functions and statements in source text, found with tree-sitter."""
