"""Find what a free-text prompt leaves open: word senses, sentence structure and people's looks."""

from onesense.detection.ambiguity import Ambiguity, Findings, Risk, Unwanted, WordSenses
from onesense.detection.detector import (
    Detection,
    Detector,
    detect,
    detect_if_readable,
    examine,
    examine_many,
    homonym_senses,
)

__all__ = [
    "Ambiguity",
    "Detection",
    "Detector",
    "Findings",
    "Risk",
    "Unwanted",
    "WordSenses",
    "detect",
    "detect_if_readable",
    "examine",
    "examine_many",
    "homonym_senses",
]
