"""Downloads transcripts from a provider with the user's API key. Everything but `provider` needs the `fetch` extra."""
