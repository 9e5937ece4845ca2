"""Each proposer brings candidates to the arena until it has used its share of calls."""
