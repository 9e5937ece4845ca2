"""The methods that write candidates. Each goes on until it has used its share of calls."""
