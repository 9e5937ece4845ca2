"""What is wrong with agents, the evidence for it, and what to do next."""
