"""Find what a free-text prompt leaves open: word senses, sentence structure and people's looks."""

from onesense.detection.ambiguity import Ambiguity, Findings, Risk
from onesense.detection.detector import Detection, Detector, detect, detect_if_readable, examine
from onesense.detection.homonyms import homonym_senses
from onesense.detection.mentions import Mention, homonyms_in
from onesense.detection.segments import Segment, scene_span, split_segments

__all__ = [
    "Ambiguity",
    "Detection",
    "Detector",
    "Findings",
    "Mention",
    "Risk",
    "Segment",
    "detect",
    "detect_if_readable",
    "examine",
    "homonym_senses",
    "homonyms_in",
    "scene_span",
    "split_segments",
]
