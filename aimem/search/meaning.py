"""Search by meaning: each passage of the talk and the wiki has a vector, which is compared with the question's."""

import re
from collections.abc import Callable, Sequence
from heapq import nlargest

import numpy as np

from aimem.search import embeddings
from aimem.search.candidates import Candidate
from aimem.search.ranking import Nearness
from aimem.store import vectors
from aimem.store.database import Index
from aimem.store.matching import Matcher
from aimem.system.settings import Embeddings

LEAST = 0.3  # The cosine at which a text that shares no word with the question is a candidate.
_NEAREST = 30
_UNEMBEDDED = 30  # Candidates that are embedded on the spot, while the background has not reached them.
_BATCH = 32  # Rows.
_CHARS, _TEXT_CHARS = 600, 20_000
_LONG_CODE = r"(?ms)^[ \t]*```[^\n]*\n(?=(?:(?!```).){200}).*?(?:^[ \t]*```|\Z)"


def passages(text: str) -> list[tuple[int, str]]:
    """A text in pieces that a small model takes in whole, each with its start. Long blocks of code are left out."""
    text = re.sub(_LONG_CODE, lambda code: "\0" * len(code[0]), text[:_TEXT_CHARS])
    found = []
    for prose in re.finditer("[^\0]+", text):
        start, last = prose.span()
        while start < last:
            breaks = (text.rfind(sign, start + 250, start + _CHARS) + 1 for sign in ("\n\n", "\n", ". ", " "))
            end = last if last - start <= _CHARS else next(filter(None, breaks), start + _CHARS)
            if len(piece := " ".join(text[start:end].split())) >= 20:
                found.append((start, piece))
            start = end
    return found


def lacking(index: Index, settings: Embeddings) -> list[int]:
    return [] if index.read_only else vectors.lacking(index, settings.identity, talk=settings.covers_talk)


def embed(index: Index, settings: Embeddings, wanted: Sequence[int], advance: Callable[[int], object] = int) -> None:
    """Make and store these rows' vectors. Stopping it loses only the batch in hand."""
    model = embeddings.load(settings)
    for start in range(0, len(wanted), _BATCH):
        texts = vectors.texts(index, batch := wanted[start : start + _BATCH])
        split = {row: [piece for _, piece in passages(text)] for row, text in texts.items()}
        pieces = list(dict.fromkeys(piece for own in split.values() for piece in own))
        made = dict(zip(pieces, model(pieces).astype(np.float16), strict=True)) if pieces else {}
        packed = [(row, texts[row], b"".join(made[piece].tobytes() for piece in own)) for row, own in split.items()]
        vectors.store(index, settings.identity, packed)
        advance(len(batch))


class Question:
    """One question's nearness to the rows of one project."""

    def __init__(self, index: Index, settings: Embeddings, question: str) -> None:
        self._model = embeddings.load(settings)
        (self._vector,) = self._model([question])
        self._cosines: dict[int, list[float]] = {}
        size = 2 * len(self._vector)
        for stored in vectors.stored(index, settings.identity):
            whole = [(row, data) for row, data in stored if len(data) % size == 0]
            matrix = np.frombuffer(b"".join(data for _, data in whole), np.float16).reshape(-1, len(self._vector))
            cosines, start = (matrix.astype(np.float32) @ self._vector).tolist(), 0
            for row, data in whole:
                self._cosines[row] = cosines[start : (start := start + len(data) // size)]

    def nearest(self, matcher: Matcher, limit: int) -> list[int]:
        near = {row: best for row, cosines in self._cosines.items() if (best := max(cosines)) >= LEAST}
        return nlargest(_NEAREST + limit, matcher.allowed(list(near)), key=near.__getitem__)

    def nearness(self, read: Sequence[tuple[Candidate, int]]) -> dict[int, Nearness]:
        """Of candidates, best first, each with the start of the passage that matches best by words."""
        found, missing = {}, list[tuple[int, int, str]]()
        for one, start in read:
            if cosines := self._cosines.get(one.row):
                starts = [at for at, _ in passages(one.text)]
                found[one.row] = Nearness(*max(zip(cosines, starts, strict=False), default=(0, 0)))
            elif len(missing) < _UNEMBEDDED and (text := one.text[max(0, start - 150) :][:_CHARS]).strip():
                missing.append((one.row, start, text))
        cosines = (self._model([text for _, _, text in missing]) @ self._vector).tolist() if missing else []
        return found | {row: Nearness(cosine, start) for (row, start, _), cosine in zip(missing, cosines, strict=True)}
