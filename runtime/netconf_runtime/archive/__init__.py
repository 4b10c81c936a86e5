"""DL4J's model zips, of any release, read into today's layout and written for a release of one's choice."""

from netconf_runtime.archive.metadata import DataLayout, Metadata, RunProgress
from netconf_runtime.archive.model import Archive, read_archive
from netconf_runtime.archive.writing import write_archive

__all__ = ["Archive", "DataLayout", "Metadata", "RunProgress", "read_archive", "write_archive"]
