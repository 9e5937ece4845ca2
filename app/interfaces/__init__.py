"""Entry points. They hold no rules of their own."""
