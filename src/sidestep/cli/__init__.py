"""The command-line interface: one module per command. Heavy imports are deferred to the command that needs them."""
