"""The paper's two-stage fine-tuning of a causal language model."""
