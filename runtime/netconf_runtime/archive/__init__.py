"""DL4J's model zips, of any release, read into today's layout and written for a release of one's choice."""

from netconf_runtime.archive.metadata import Column, Layout, Metadata, Progress
from netconf_runtime.archive.model import Archive, read_archive, write_archive

__all__ = ["Archive", "Column", "Layout", "Metadata", "Progress", "read_archive", "write_archive"]
