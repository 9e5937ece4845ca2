"""External services that speak Ratchet's own event, health and prompt routes."""
