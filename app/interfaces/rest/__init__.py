"""REST routes and their OpenAPI description, built from the operations."""
