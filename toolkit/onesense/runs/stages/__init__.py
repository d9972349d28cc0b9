"""The three stages. Each does only what its share of the run still lacks.

A stage frees the models that it loads, unless it is given a cache in which they are `kept`.
"""

from onesense.runs.stages.drawing import generate_images
from onesense.runs.stages.judging import judge_images
from onesense.runs.stages.rewriting import rewrite_prompts

__all__ = ["generate_images", "judge_images", "rewrite_prompts"]
