"""Taking logs in, and reading their rows back."""
