import csv

import pytest
import torch
import transformers

from onesense import Runtime, load_benchmark, report
from onesense.core.errors import ItemError
from onesense.models.local.seq2seq import Seq2SeqModel
from onesense.models.weights import pin
from onesense.prompts.rewriter import Rewriter, RewriteSpec
from support.fabricated import fabricate
from support.servers import completion
from support.tiny_pipelines import tokenizer


def test_the_russian_benchmark_is_the_papers_selection(data):
    with (data / "papers/russian_by_sense.csv").open(encoding="utf-8") as file:
        published = {row["russian"]: row["english"].split()[0] for row in csv.DictReader(file)}
    cases = {case.id: case for case in load_benchmark("russian").cases}
    assert {word: case.translation for word, case in cases.items()} == published
    assert all(case.reading(case.meant[0]).russian == word for word, case in cases.items())
    assert (cases["свидание"].meant, cases["дата"].meant) == (("meeting",), ("calendar",))


def test_russian_is_expanded_first_and_translated_second(cli, serve, tiny, tmp_path):
    def respond(request):
        said = request.json["messages"][-1]["content"]
        replies = {
            "пальма": "Под пальмой лежит кокос.",
            "Под пальмой лежит кокос.": "A coconut under a palm.",
        }
        return completion(replies[said])

    judge = serve(lambda request: completion("Yes", top_logprobs={"Yes": -0.1}))
    result = cli(
        *("run", "--benchmark", "russian", "--only", "пальма", "--strategy", "raw,expanded"),
        *("--lm", "w", "--lm-url", serve(respond).url, "--translator", "lm"),
        *("--model", tiny("sd"), "--steps", 2, "--out", tmp_path, "--json"),
        *("--judge", "yes-probability:v", "--judge-url", judge.url),
    ).json
    rows = cli("export", tmp_path).lines
    assert [(row["prompt"], row["intended"]) for row in rows] == [
        ("palm", "tree"),
        ("A coconut under a palm.", "tree"),
    ]
    assert [(r["hdr"]["value"], r["wsr"]["value"]) for r in result["results"]] == [(100, 0)] * 2


def test_another_language_needs_only_a_table(cli, serve, tmp_path):
    english = {"Palme": "Palm.", "Handfläche": "the palm", "Kran": "crane", "Kranich": "heron"}
    english |= {"Kiste": "box", "boxen": "box"}
    server = serve(lambda request: completion(english[request.json["messages"][-1]["content"]]))
    (tmp_path / "de.csv").write_text(
        "Language;Prompt;Word;Sense\nde;Palme;palm;tree\nde;Handfläche;palm;hand\n"
        "de;Kran;crane;machine\nde;Kranich;crane;bird\nde;Kiste;box;container\nde;boxen;box;fight\n",
        encoding="utf-8",
    )
    translator = ("--translator", "lm", "--lm", "w", "--lm-url", server.url)
    cli("back-translate", tmp_path / "de.csv", *translator, "--out", tmp_path / "kept.csv")
    cases = load_benchmark(tmp_path / "kept.csv").cases
    assert [(c.text, c.language, c.translation, c.meant) for c in cases] == [
        ("Palme", "de", "palm", ("tree",)),
        ("Handfläche", "de", "palm", ("hand",)),
    ]


def test_a_reply_left_in_russian_is_a_failure(serve):
    translate = load_translator(
        pin("w", url=serve(lambda r: completion("Это пальма")).url), Runtime()
    )
    with pytest.raises(ItemError, match="not in English"):
        translate("пальма", "ru")


SIZES = {
    "vocab_size": 100,
    "d_model": 8,
    "pad_token_id": 0,
    "eos_token_id": 2,
    "decoder_start_token_id": 0,
}
LAYERS = {
    f"{side}coder_{part}": 1
    for side in ("en", "de")
    for part in ("layers", "attention_heads", "ffn_dim")
}


@pytest.mark.parametrize(
    ("config", "tokens", "first_input", "first_output"),
    [
        (transformers.T5Config(**SIZES, d_kv=4, d_ff=8, num_layers=1), ["<2en>"], "<2en>", None),
        (transformers.M2M100Config(**SIZES, **LAYERS), ["eng_Latn", "rus_Cyrl"], "p", "eng_Latn"),
        (transformers.MarianConfig(**SIZES, **LAYERS), [], "p", None),
    ],
    ids=["madlad", "nllb", "marian"],
)
def test_each_family_of_translators_is_told_the_language(
    tmp_path, config, tokens, first_input, first_output
):
    """Tiny random instances of the real classes: this checks the call, not any translation."""
    torch.manual_seed(0)
    transformers.AutoModelForSeq2SeqLM.from_config(config).save_pretrained(tmp_path)
    vocabulary = tokenizer(64)
    vocabulary.add_tokens(tokens)
    vocabulary.save_pretrained(tmp_path)
    model, seen = Seq2SeqModel(pin(str(tmp_path)), Runtime()), []
    model._model.get_encoder().register_forward_pre_hook(
        lambda module, arguments, options: seen.append(options["input_ids"][0, 0]), with_kwargs=True
    )
    reply = model.to_english("palma", "ru")
    assert vocabulary.decode(seen[0]) == first_input
    if first_output:
        assert reply.text.startswith(first_output)
        assert model._tokenizer.src_lang == "rus_Cyrl"


def test_a_real_encoder_decoder_model_translates():
    translate = load_translator(pin("google/flan-t5-base"), Runtime())
    assert "house" in translate("Das Haus ist alt.", "de")


def test_the_names_benchmark_reports_how_often_a_name_is_drawn(tmp_path):
    cases = load_benchmark("names").cases
    assert [case.id for case in cases] == ["stitch", "bug", "bill", "bat", "jelly", "jack", "mark"]
    fabricate(tmp_path, cases, lambda slot: {slot.case.readings[slot.seed > 2].id})
    assert report(tmp_path)["results"][0]["proper_name"]["value"] == 30


def load_translator(weights, runtime):
    return Rewriter(RewriteSpec(translator=weights), runtime).translate
