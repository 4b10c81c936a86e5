"""The `netconf` command."""
