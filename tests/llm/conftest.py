from tests.providers.fixtures import providers

__all__ = ["providers"]
