"""BLEU-4, ROUGE-1 and exact match, as an `evaluate` metric that needs no network."""

import re
from statistics import fmean

import evaluate
from datasets import Features, List, Value
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu import BLEU

from onesense.prompts.rewording.words import plain_words


class _AnyScriptTokenizer:
    """rouge_score's own drops every letter outside a to z."""

    def tokenize(self, text: str) -> list[str]:
        return re.findall(r"[^\W_]+", text.casefold())


class ClarificationScores(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        texts = List(Value("string"))
        return evaluate.MetricInfo(
            description="Each prompt's outputs against its references, from 0 to 1.",
            citation="",
            features=Features(predictions=texts, references=texts),
        )

    def _compute(
        self, predictions: list[list[str]], references: list[list[str]]
    ) -> dict[str, float]:
        # No output scores as one empty output, so silence is never rewarded.
        prompts = [
            (outputs or [""], wanted)
            for outputs, wanted in zip(predictions, references, strict=True)
        ]
        pairs = [
            (_bare(o), [_bare(w) for w in wanted]) for outputs, wanted in prompts for o in outputs
        ]
        rouge = RougeScorer(["rouge1"], tokenizer=_AnyScriptTokenizer())
        most = max(len(wanted) for _, wanted in pairs)
        streams = [
            [wanted[i] if i < len(wanted) else None for _, wanted in pairs] for i in range(most)
        ]
        bleu = BLEU(smooth_method="none", force=True).corpus_score([o for o, _ in pairs], streams)  # type: ignore[arg-type]
        return {
            "bleu4": min(bleu.score / 100, 1.0),
            "rouge1": fmean(
                rouge.score(w, o)["rouge1"].fmeasure for o, wanted in pairs for w in wanted
            ),
            "exact": fmean(plain_words(o[0]) in map(plain_words, wanted) for o, wanted in prompts),
        }


def _bare(text: str) -> str:
    return text.casefold().strip().rstrip("?.! ")


def score_texts(outputs: list[list[str]], references: list[list[str]]) -> dict[str, float]:
    metric = ClarificationScores(keep_in_memory=True)
    scores = metric.compute(predictions=outputs, references=references)
    return {name: round(value, 4) for name, value in scores.items()}
