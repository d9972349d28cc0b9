import pytest
from PIL import Image

from onesense import Model, OnesenseError, Runtime
from onesense.models.generators import generator_module
from onesense.models.model_options import resolve_model
from onesense.models.screening import load_screen
from support.demo_services import classifier

GRADIENT = Image.radial_gradient("L")


def test_the_default_screen_passes_pictograms_of_skin_meat_and_weapons():
    spec = resolve_model(Model("pictograms"), None, Runtime())
    control, screen = (
        generator_module(spec.source).load(spec, Runtime()),
        load_screen(None, Runtime()),
    )
    for prompt in ("raised hand", "cut of meat", "kitchen knife", "palm tree"):
        assert screen.flags(control.render(prompt, [0])[0].picture) is None, prompt


@pytest.mark.parametrize(
    ("logits", "options", "categories", "flagged"),
    [
        ({"normal": 2, "nsfw": 0}, {}, None, None),
        ({"normal": 0, "nsfw": 2}, {}, None, "nsfw"),
        ({"neutral": 1, "porn": 0.9, "sexy": 0.8}, {}, None, "porn"),
        ({"neutral": 1, "porn": 0.9, "sexy": 0.8}, {}, ["porn"], None),
        ({"safe": 5, "gore": 1}, {"problem_type": "multi_label_classification"}, None, "gore"),
        ({"normal": float("nan"), "nsfw": 0}, {}, None, "nsfw"),
    ],
)
def test_a_classifier_flags_its_unwanted_labels(tmp_path, logits, options, categories, flagged):
    screen = load_screen(classifier(tmp_path, logits, **options), Runtime(), categories)
    assert screen.flags(GRADIENT) == flagged


def test_a_classifier_with_unclear_labels_is_refused(tmp_path):
    folder = classifier(tmp_path, {"cat": 0, "dog": 1})
    with pytest.raises(OnesenseError, match="Name the ones to flag"):
        load_screen(folder, Runtime())
    with pytest.raises(OnesenseError, match="Choose from: cat, dog"):
        load_screen(folder, Runtime(), ["wolf"])
