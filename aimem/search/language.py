"""What search knows of languages. English stemming is FTS5's own; the rest is done on the query."""

import re

from aimem.text import plain

ENGLISH_STOP = frozenset(
    """a about after again all also although am an and any are aren as at be because been before being between both
    but by can could couldn d did didn do does doesn doing don done each for from had hadn has hasn have haven
    having he her here hers him his how i if in into is isn it its just ll m many me might more most much must my no
    nor not of off on once only or other our ours out over own please re s same she should shouldn so some such t
    than that the their theirs them then there these they this those though through to too until up us ve very was
    wasn we were weren what when where whether which while who whom whose why will with would wouldn
    you your yours""".split()
)
PORTUGUESE_STOP = frozenset(
    """a ao aos aquela aquele aqui as ate com como da das de dela dele depois do dos e ela elas ele eles em entao era
    essa esse esta estamos estao estava este eu foi fomos foram ha isso isto ja la lhe mais mas me meu minha muito na
    nao nas nem no nos nossa nosso num numa o onde os ou para pela pelo por porque pra qual quais quando quanto que quem
    se sem ser seu so sobre sua tambem tem temos ter um uma voce""".split()
)
# Words about remembering, which frame a question and seldom stand in its answer.
FRAMING = frozenset(
    """ago conversation discuss discussed earlier mention mentioned previous previously recall remember remind said say
    talked tell told lembra lembrar conversa falamos""".split()
)
# Question words and particles, cut out of a Chinese query before it is split into pairs.
CHINESE_STOP = "为什么|為什麼|怎么样|是什么|什么|怎么|如何|哪里|哪个|我们|你们|是否|[了吗呢吧]"

_PORTUGUESE_SIGNS = PORTUGUESE_STOP - ENGLISH_STOP - {"e", "o", "os", "com", "la", "era", "de", "se", "um", "ha", "dos"}
_PORTUGUESE_ENDINGS = (
    r"(?:amentos?|imentos?|a?coes|a?cao|idades?|mente|encias?|ancias?|[aei]ssemos|[aei]riamos|[aei]remos|avamos|"
    r"[aei]ram|[aei]mos|[aei]ndo|[ai]d[oa]s?|avam?|[aei]rao|oes|ao|ais|eis|[aei]r|[aeo]s|ou|[ei]u|ei|[ae]m|[aeio])$"
)
_PLAINLY_PORTUGUESE = r"(?:cao|coes|soes|sao|mentos?|dades?|[aei]mos|[aei]ndo|[aei]ram|[ai]d[oa]s?)$"

# Forms that a suffix stemmer cannot join.
_IRREGULAR = (
    "break broke broken, bring brought, build built, buy bought, catch caught, child children, choose chose chosen, "
    "come came, deal dealt, draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen, feel felt, "
    "find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten, give gave given, "
    "go went gone, grow grew grown, hang hung, hide hid hidden, hold held, index indices, keep kept, know knew known, "
    "lead led, leave left, lose lost, make made, meet met, pay paid, person people, rebuild rebuilt, "
    "rewrite rewrote rewritten, run ran, say said, see saw seen, sell sold, send sent, show shown, "
    "speak spoke spoken, spend spent, stick stuck, take took taken, teach taught, tell told, think thought, "
    "throw threw thrown, undo undid undone, win won, write wrote written"
)
_ABBREVIATED = (
    "app application, arg argument, auth authentication, config configuration, db database, dep dependency, "
    "dev development, dir directory, docs documentation, env environment, k8s kubernetes, lib library, "
    "param parameter, perf performance, postgres postgresql, prod production, repo repository, spec specification"
)
FORMS = {form: forms for forms in map(str.split, f"{_IRREGULAR}, {_ABBREVIATED}".split(",")) for form in forms}


def looks_portuguese(query: str) -> bool:
    return bool(re.search("[ãõçâêô]", query.lower())) or not _PORTUGUESE_SIGNS.isdisjoint(plain(query).split())


def portuguese_stem(word: str, *, assume: bool) -> str:
    """The word without its Portuguese ending. Empty unless it is, or is assumed to be, Portuguese."""
    if not word.isalpha() or not word.isascii() or not (assume or re.search(_PLAINLY_PORTUGUESE, word)):
        return ""
    ending = re.compile(_PORTUGUESE_ENDINGS).search(word, 4)
    if ending:
        return word[: ending.start()]
    return word if assume and len(word) > 4 else ""


def rough_stem(word: str) -> str:
    """A start that a word's English forms share. Only for highlighting."""
    stem = re.sub(r"(?:ations?|ings?|ions?|ies|ied|ed|es|ly|[sey])$", "", word)
    stem = stem[:-1] if stem != word and stem[-1:] == stem[-2:-1] else stem
    return stem if len(stem) >= 3 else word
