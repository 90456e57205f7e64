"""Where source files come from: local folders first, then the cache, then a download."""

from .manager import DownloadManager, Layout
from .source import NO_LICENCE, Archive, Source, github_archive, github_folder, in_folders

__all__ = [
    "NO_LICENCE",
    "Archive",
    "DownloadManager",
    "Layout",
    "Source",
    "github_archive",
    "github_folder",
    "in_folders",
]
