"""The HTTP API and the pages that are served."""
