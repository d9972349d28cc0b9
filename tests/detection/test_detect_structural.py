import pytest

from onesense.detection import detect_if_readable as detect


def structural(prompt):
    return [ambiguity for ambiguity in detect(prompt) if ambiguity.kind == "structural"]


@pytest.mark.parametrize(
    ("prompt", "span", "questions"),
    [
        (
            "A waiter hurries toward the counter with a silver teapot",
            "with a silver teapot",
            ["Is the waiter holding the silver teapot?", "Is the teapot on the counter?"],
        ),
        (
            "a farmer chasing a thief on a bicycle, oil painting",
            "on a bicycle",
            ["Is the thief on the bicycle?", "Is the farmer on the bicycle?"],
        ),
        (
            "Two Tourists Film A Dancer Wearing (Sandals:1.3)",
            "Wearing (Sandals",
            ["Are the tourists wearing sandals?", "Is the dancer wearing sandals?"],
        ),
        (
            "a tall doctor greets a short doctor with a mug",
            "with a mug",
            ["Is the tall doctor holding the mug?", "Is the short doctor holding the mug?"],
        ),
        (
            "rusty cars and trucks",
            "rusty cars and trucks",
            ["Are the trucks rusty?", "Are the trucks not rusty?"],
        ),
        (
            "a penguin and a walrus skating",
            "a penguin and a walrus skating",
            ["Is the penguin skating?", "Is the penguin not skating?"],
        ),
        (
            "a wizard and a jester in a red cloak",
            "a wizard and a jester in a red cloak",
            ["Is the wizard wearing the red cloak?", "Is the wizard not wearing the red cloak?"],
        ),
        (
            "A sailor orders soup or salad and bread",
            "soup or salad and bread",
            [
                "Does the sailor only order the soup?",
                "Does the sailor order the bread and either the soup or the salad?",
            ],
        ),
        (
            "a mug next to a teapot; it has a crack",
            "it",
            ["Does the teapot have a crack?", "Does the mug have a crack?"],
        ),
        (
            "a prince shows a sailor his sword",
            "his",
            ["Does the sword belong to the sailor?", "Does the sword belong to the prince?"],
        ),
        (
            "a seagull chases a crab, a puppy too",
            "a puppy too",
            [
                "Are the seagull and the puppy chasing the crab?",
                "Is the seagull chasing both the crab and the puppy?",
            ],
        ),
        (
            "a sailor paints a boat and so does a girl",
            "so does a girl",
            [
                "Are the sailor and the girl painting the boat?",
                "Is the girl painting another boat?",
            ],
        ),
        (
            "a goat likes the farmer more than the sheep",
            "more than the sheep",
            ["Does the goat like the sheep?", "Does the sheep like the farmer?"],
        ),
        (
            "a glass bird cage",
            "glass bird cage",
            ["Is the bird made of glass?", "Is the cage made of glass?"],
        ),
    ],
)
def test_each_construction_is_found_and_worded(prompt, span, questions):
    (ambiguity,) = structural(prompt)
    assert ambiguity.span == span
    assert [reading.question for reading in ambiguity.readings] == questions
    assert ambiguity.question == questions[0]


@pytest.mark.parametrize(
    "prompt",
    [
        "a cup beside a plaque that shows",
        "a woman looking at a man andposing",
        "a boy watches a girl holding",
    ],
)
def test_a_question_that_is_no_sentence_is_not_asked(prompt):
    assert structural(prompt) == []


def test_a_reading_is_settled_by_its_statement():
    (ambiguity,) = structural("a mug next to a teapot; it has a crack")
    statements = ["the teapot has a crack", "the mug has a crack"]
    assert [reading.description for reading in ambiguity.readings] == statements
    assert [reading.phrase for reading in ambiguity.readings] == statements


@pytest.mark.parametrize(
    "prompt",
    [
        "a girl eating soup with a spoon",
        "a woman petting a cat with green eyes",
        "a shepherd watching sheep grazing",
        "fresh bread and butter",
        "I want a goat in a hat",
        "a red apple and a green pear",
        "a fox and a rabbit dancing together",
        "a boy and his dog running",
        "a king greets a queen and she is smiling",
        "a cart beside a barn, it is raining",
        "a wooden coffee table",
        "a castle, soft light and shadows, vivid colors and textures",
    ],
)
def test_what_nobody_would_misread_is_left_alone(prompt):
    assert structural(prompt) == []


@pytest.mark.parametrize(
    ("prompt", "question"),
    [
        ("a lamp beside a chair that is broken", "Is the chair broken?"),
        ("the sister of the actor who is singing", "Is the actor singing?"),
        ("a hawk watching a rabbit from a rock", "Is the rabbit on the rock?"),
        ("ripe figs, pears and plums", "Are the plums ripe?"),
        ("a fox chases a hen but not a goose", "Is the fox not chasing the goose?"),
        ("a horse is running and a dog is too", "Is the dog running?"),
        ("a toy car factory", "Is the car a toy?"),
        ("a robot teacher", "Is the teacher a robot?"),
        ("a cat wears a hat, the dog doesn't", "Is the dog in the picture?"),
        ("a fox chases a hen and the goose does not", "Is the goose in the picture?"),
        ("two men holding a balloon", "Is each man holding the same balloon?"),
        ("a dog takes a bone from a bowl and licks it", "Is the dog licking the bowl?"),
        ("a vase beside a box, it is too big", "Is the box too big?"),
        ("a red canoe with two paddles and a blue one", "Is the blue one a canoe?"),
        ("a sled behind a van loaded with hay", "Is the sled loaded with hay?"),
        ("a numbat following a bilby in a hat", "Is the numbat wearing the hat?"),
        ("a poster of a fox in a kitchen", "Is the fox in the kitchen?"),
        ("a dog cake", "Is the cake made to look like a dog?"),
        ("One night I chased a goat in my slippers", "Is the writer wearing my slippers?"),
        ("Anna hands Maria her coat", "Does the coat belong to Maria?"),
    ],
)
def test_further_forms_open_with_a_fitting_question(prompt, question):
    assert [ambiguity.question for ambiguity in structural(prompt)] == [question]
