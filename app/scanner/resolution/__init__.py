"""What an expression can be, across files and without running anything."""
