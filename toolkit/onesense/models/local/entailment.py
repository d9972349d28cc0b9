"""Whether one sentence follows from another, by a natural-language-inference model."""

from functools import lru_cache

from transformers import AutoModelForSequenceClassification, AutoTokenizer

from onesense.core.errors import OnesenseError
from onesense.core.runtime import Runtime
from onesense.models.local.pretrained import LocalModel
from onesense.models.weights import Weights


class EntailmentModel(LocalModel):
    def __init__(self, weights: Weights, runtime: Runtime) -> None:
        super().__init__(AutoModelForSequenceClassification, AutoTokenizer, weights, runtime)
        labels = {name.casefold(): index for index, name in self._model.config.id2label.items()}
        if "entailment" not in labels:
            raise OnesenseError(f"{weights.name} has no 'entailment' label.")
        self._entailment = labels["entailment"]
        self.entails = lru_cache(maxsize=65536)(self._entails)

    def _entails(self, premise: str, hypothesis: str) -> bool:
        sentences = (f"{text[:1].upper()}{text[1:]}." for text in (premise, hypothesis))
        with self._lock:
            inputs = self._tokenizer(*sentences, truncation=True, return_tensors="pt")
        logits = self._model(**inputs.to(self._model.device)).logits[0]
        return int(logits.argmax()) == self._entailment
