"""Whether texts are English, told by their small words: no model, download or locale is needed.

Names, typos and jargon count for neither side. Nor does Hindi in Latin letters, which the
multilingual encoder reads no better than the English one.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from heapq import nsmallest
from unicodedata import normalize

# The English encoder gains about 6 points on English and loses about 37 on other languages, so it
# breaks even at one foreign text in seven. A third of that allows for those that go unnoticed.
_MOST_FOREIGN = 0.05
_SURVEYED = 1000

# Neither list has a word that is also common on the other side, such as "in", "die" or "no".
_ENGLISH = """
about after all and any are at be because been before but buy by can could did does don't each from
get give got has have he her here him his how i'd i'll i'm i've if into it it's its just know like
make many more much my need new not now one only or other our out please set she should show some
tell than thank thanks that the their them then there these they this those today too up us very
want were what what's when where which who why with without would yes you your
"""
_FOREIGN = {
    "German": """
        aber alle auch auf aus bei bitte brauche danke das dass dem den der des diese dieser ein
        eine einem einen einer es geht gibt habe haben heute ich ihr im ist kann kein keine mein
        meine meinen mich mir mit morgen nach nicht noch sehr sich sie sind uhr und uns vom
        von wann warum welche wenn wie wir wird wo wurde zu zum zur
    """,
    "Dutch": """
        aan als bij dat deze een geen graag heb heeft het hoe ik jij kunt maar mij mijn naar niet
        nog om ook op uit van vandaag voor waar waarom wanneer wat wel wij wil wordt zijn
    """,
    "French": """
        au aux avec bonjour ce ces cette dans de du elle en est et il je la le les leur ma mais
        merci mes moi mon ne nous ou pas peux pour pourquoi quand que quel quelle qui sont suis sur
        un une veux vos votre vous
    """,
    "Spanish and Portuguese": """
        ao como con cual cuando da del donde el ela ele em esta este esto eu foi gracias hola hoy
        lo meu mi minha mis muito muy nao necesito obrigado os para pero por porque posso
        puedo quero quiero sobre su sus tengo tenho tiene um uma una unos
    """,
    "Italian": """
        agli alla anche che ci cosa dei della delle di domani gli grazie mia miei mio nel nella
        oggi puoi quale quando quanto questa questo sono sul sulla tutti uno voglio vorrei
    """,
    "Nordic": "att av det ett hur hva hvad hvor hvordan ikke inte jag jeg och og som til vad",
    "Slavic": "co czy jak jako jest jsem kako mnie moje moj nie nije prosim sie sto za",
    "Romanian": "cu cum din este meu nu pentru sunt vreau",
    "Finnish and Hungarian": "az egy ei hogy ja kuinka miten mutta nem olen ole onko voinko",
    "Turkish": "ama benim bir bu icin ile istiyorum nasil neden yok",
    "Indonesian": "ada anda apa bagaimana bisa dari dengan ingin ini itu saya tidak untuk yang",
}
_SIDES = dict.fromkeys(_ENGLISH.split(), 1) | dict.fromkeys(" ".join(_FOREIGN.values()).split(), -1)

_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_ADDRESS = re.compile(r"(?<!\S)\S*(?:@|://|www\.)\S*")
_WORD = re.compile(r"\b[^\W\d_]+(?:'[^\W\d_]+)?\b")


def is_english(texts: Iterable[str]) -> bool:
    """In doubt it is not, since the multilingual encoder loses far less by a wrong choice."""
    sentences = _sentences(texts)
    votes = Counter(map(_vote, sentences))
    if not sentences or _is_mixed(votes) or votes[-1] > votes[1]:
        return False
    if 2 * votes[1] > len(sentences):
        return True
    import chardet

    # Titles and keywords have no small words, and the lists lack many languages. Pairs of letters
    # tell the main language of all the texts together, though not that of a short one.
    return chardet.detect(" ".join(sentences).encode())["language"] == "en"


def has_other_language(texts: Iterable[str]) -> bool:
    """Unlike `not is_english`, it needs evidence."""
    return _is_mixed(Counter(map(_vote, _sentences(texts))))


def _is_mixed(votes: Counter[int]) -> bool:
    """One sentence is no minority, however few the others: it may be a name or a song's title."""
    return votes[-1] > max(1, _MOST_FOREIGN * (votes[-1] + votes[1]))


def _sentences(texts: Iterable[str]) -> list[str]:
    """Each once, so that a shared signature counts as one. Their order plays no part."""
    chosen = nsmallest(
        _SURVEYED, set(texts), key=lambda text: (zlib.crc32(text.encode(errors="replace")), text)
    )
    plain = (_ADDRESS.sub("", normalize("NFKC", text).lower().replace("’", "'")) for text in chosen)
    parts = (part for text in plain for part in _SENTENCE_END.split(text))
    return sorted({" ".join(_WORD.findall(part)) for part in parts} - {""})


def _vote(sentence: str) -> int:
    """1 for English, -1 for another language, and 0 for a sentence that does not show which."""
    words = sentence.split()
    lead = sum(_SIDES.get(word, 0 if word.isascii() else -1) for word in words)
    return (lead > 0) - (lead < 0)
