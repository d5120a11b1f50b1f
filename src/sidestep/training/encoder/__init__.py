"""Training the encoder: fine-tuning on labels, or distillation from a teacher. `runner` is the entry point."""
