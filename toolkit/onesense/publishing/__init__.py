"""Uploading a built dataset, a folder of results or a Space to the Hub."""

from onesense.publishing.commands import Publication, publish, stage_space
from onesense.publishing.settings import RepoSettings

__all__ = ["Publication", "RepoSettings", "publish", "stage_space"]
