"""Five-line files of each kind, as a user writes them."""

MODEL = """
import random
from PIL import Image

def draw(prompt, seed):
    return Image.frombytes("RGB", (8, 8), random.Random(f"{prompt}{seed}").randbytes(192))
"""
JUDGE = """
def score(image, case):
    return {reading.id: float(number == 0) for number, reading in enumerate(case.readings)}
"""
STRATEGY = """
def rewrite(prompt, seed):
    return f"a single {prompt}"
"""


def write_all(folder):
    """The flags that name the three files."""
    for name, source in (("Model", MODEL), ("judge", JUDGE), ("strategy", STRATEGY)):
        (folder / f"my_{name}.py").write_text(source)
    return (
        *("--model", f"py:{folder}/my_Model.py:draw"),
        *("--judge", f"py:{folder}/my_judge.py:score"),
        *("--strategy", f"raw,py:{folder}/my_strategy.py:rewrite"),
    )
