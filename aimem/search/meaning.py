"""Search by meaning: pages are found by their vectors, and the best sessions are reranked."""

from collections import defaultdict

import numpy as np

from aimem.search import embeddings
from aimem.search.embeddings import Vectors
from aimem.search.ranking import Ranked
from aimem.store import queries, rows
from aimem.store.database import Index
from aimem.store.matching import Matcher
from aimem.store.rows import SESSION_SHIFT
from aimem.system.settings import Embeddings
from aimem.wiki import catalogue, page_index, paths
from aimem.wiki import reading as wiki

WEIGHT = 1.5  # Of a cosine, beside a best lexical score of 1.
SESSIONS = 20
LEAST = 0.3  # The cosine at which a page that shares no word with the query is a hit.
PAGES_A_SEARCH = 40
_SECTIONS = 12
_REQUESTS = 3


def embed_pages(index: Index, settings: Embeddings, limit: int | None = None) -> int:
    """Embed the pages that have no vectors yet, a session's by its start alone. Returns how many others are left."""
    embed = embeddings.load(settings)
    folder = paths.folder_of(index.project)
    wanted = [] if index.read_only else catalogue.without_vectors(index, settings.identity)[:limit]
    for start in range(0, len(wanted), 16):
        loaded = {entry: wiki.load(folder, entry.path) for entry in wanted[start : start + 16]}
        texts = [
            (entry, f"{entry.title}. {section}")
            for entry, page in loaded.items()
            for section in page_index.sections(page.body if page else "")[: 1 if entry.kind == "session" else _SECTIONS]
        ]
        vectors = embed([text for _, text in texts]).astype(np.float16)
        made = [(entry, vector.tobytes()) for (entry, _), vector in zip(texts, vectors, strict=True)]
        catalogue.store_vectors(index, settings.identity, made)
    return sum(entry.kind != "session" for entry in catalogue.without_vectors(index, settings.identity))


def rerank(index: Index, settings: Embeddings, question: str, ranked: Ranked, matcher: Matcher) -> Ranked:
    top = ranked[0][0] if ranked else 1.0
    best = dict[int, float]()
    matched: dict[int, list[int]] = defaultdict(list)
    for score, row in ranked:
        best.setdefault(row >> SESSION_SHIFT, score)
        matched[row >> SESSION_SHIFT].append(row)
    # A session is represented by the requests of it that match best, or else by its best row.
    sessions = [number for number in matched if number < page_index.FIRST_NUMBER][:SESSIONS]
    asked = {n: [row for row in matched[n] if row % rows.STEP == rows.REQUEST] for n in sessions}
    voices = {n: asked[n][:_REQUESTS] or matched[n][:1] for n in sessions}
    texts = [" ".join(event.text for event in queries.load(index, chosen)) for chosen in voices.values()]
    vectors = embeddings.load(settings)([question, *texts])
    cosines = dict(zip(voices, map(float, vectors[1:] @ vectors[0]), strict=True))
    cosines |= _page_cosines(index, settings, vectors[0])
    bonus = {number: WEIGHT * top * max(cosine, 0) for number, cosine in cosines.items()}
    # A session's best row gains the whole bonus, and its others keep their share of that row's score.
    factors = {number: 1 + bonus.get(number, 0) / (score or 1) for number, score in best.items()}
    reranked = [(score * factors[row >> SESSION_SHIFT], row) for score, row in ranked]
    unworded = [rows.span_of(number)[0] for number, cosine in cosines.items() if number not in best and cosine >= LEAST]
    reranked += [(bonus[row >> SESSION_SHIFT], row) for row in matcher.allowed(unworded)]
    return sorted(reranked, reverse=True)


def _page_cosines(index: Index, settings: Embeddings, question: Vectors) -> dict[int, float]:
    stored = catalogue.vectors(index, settings.identity, 2 * len(question))
    matrix = np.frombuffer(b"".join(vector for _, vector in stored), np.float16).reshape(-1, len(question))
    cosines: dict[int, float] = defaultdict(float)
    for (number, _), cosine in zip(stored, matrix.astype(np.float32) @ question, strict=True):
        cosines[number] = max(cosines[number], float(cosine))
    return cosines
