"""One module for each provider's wire format. `app.conversations.decoding` chooses among them."""
