"""The checks that Fix froze, which guard all later work on an agent."""
