"""What all configuration classes are built from: the base model, tagged families, and names in any spelling."""

from netconf.schema.base import Schema, plain, same, setting

__all__ = ["Schema", "plain", "same", "setting"]
