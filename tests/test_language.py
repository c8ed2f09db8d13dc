"""Which encoder `auto` chooses for texts."""

import csv
import random
from importlib.util import find_spec

import polars as pl
import pytest

from outland import OpenSetClassifier, OutlandWarning
from outland.data.items import Texts
from outland.encoders import choose_encoder
from outland.encoders.base import Compute
from outland.encoders.language import is_english
from outland.encoders.texts import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, FrozenTexts, encoder_for
from outland.store.model_folder import load_model

THINGS = ["card", "parcel", "invoice", "refund", "order", "account", "password", "ticket"]
ENGLISH = [
    form.format(thing)
    for form in ("Where is my {}?", "I want a new {}", "{} not working", "Cancel the {}, please")
    for thing in THINGS
]
OTHERS = {
    "German": ["Wo ist mein Paket?", "Ich brauche eine Rechnung", "Karte geht nicht"],
    "Spanish": ["Donde esta mi paquete", "Necesito una factura", "Quiero cancelar el pedido"],
    "French": ["Où est mon colis ?", "Je veux une facture", "La carte ne marche pas"],
    "Dutch": ["Waar is mijn pakket?", "Ik wil een factuur", "De kaart werkt niet"],
    "Chinese": ["我的包裹在哪里", "我需要发票", "iPhone 不能用了"],
    "Russian": ["Где моя посылка?", "Мне нужен счёт", "Карта не работает"],
}


@pytest.mark.parametrize("language", OTHERS)
def test_another_language_in_either_domain_or_in_part_of_one(language):
    other = OTHERS[language]
    for source, target in (ENGLISH, other), (other, ENGLISH), (ENGLISH, ENGLISH + other):
        assert encoder_for(source, target, may_stay_alone=True) == MULTILINGUAL_ENCODER


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (ENGLISH[:1], True),
        ([*ENGLISH[:8], "Play Für Elise"], True),
        ([*ENGLISH, "Koi side effect to nhi h", "Mera order kab aayega", "wher is ordr"], True),
        (["Running shoes, leather", "Stainless steel water bottle", "Wireless headphones"], True),
        (["Herren Laufschuhe schwarz", "Edelstahl Trinkflasche", "Damen Winterjacke"], False),
        (["Kifurushi changu kiko wapi", "Nahitaji ankara", "Kadi yangu haifanyi kazi"], False),
        (["12345", "", "?"], False),
    ],
    ids=["one", "a title", "Hinglish", "keywords", "German keywords", "Swahili", "no words"],
)
def test_harder_kinds_of_texts(texts, expected):
    assert is_english(texts) == expected


def test_an_english_notice_does_not_hide_the_language():
    notice = "\nThis is only for you. If you are not that person, please tell us. Thank you."
    assert not is_english(text + 5 * notice for text in OTHERS["German"])


def test_the_order_of_the_rows_plays_no_part():
    """So near to the limit that a sample by position would decide either way."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgh", k=9)) for _ in range(3000)]
    texts = [f"{'the' if k % 20 else 'nicht'} {word}" for k, word in enumerate(words)]
    assert len({is_english(rng.sample(texts, len(texts))) for _ in range(8)}) == 1


def test_real_texts(shared_data):
    for file in sorted(shared_data.glob("*/*.csv")):
        if file.parent.name in ("banking77", "clinc150", "hint3", "xsid"):
            with file.open(encoding="utf-8") as opened:
                texts = [row["text"] for row in csv.DictReader(opened)]
            expected = not file.name.startswith(("de_", "it_"))
            assert is_english(texts) == is_english(texts[:: len(texts) // 20]) == expected, file


def test_vectors_that_are_kept_suit_any_later_file(monkeypatch):
    monkeypatch.setattr(FrozenTexts, "named", lambda name, *_: FrozenTexts(name, "", "fp32"))
    monkeypatch.setattr(FrozenTexts, "without_shared", lambda self, *_: self)

    def chosen(texts, name):
        return choose_encoder(Texts(texts), None, name, "auto", Compute()).name

    assert chosen(ENGLISH, "auto") == chosen(OTHERS["Dutch"], "fast") == MULTILINGUAL_ENCODER
    assert chosen(ENGLISH, "fast") == ENGLISH_ENCODER


@pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs the text extra")
def test_an_english_table_records_its_encoder_and_warns_of_later_german(tmp_path):
    table = pl.DataFrame({"message": ENGLISH})
    model = OpenSetClassifier(text_columns=["message"]).fit(table, THINGS * 4, X_target=table)
    model.save(tmp_path / "model")
    assert load_model(tmp_path / "model").encoder.name == ENGLISH_ENCODER
    with pytest.warns(OutlandWarning, match="reads only English"):
        model.predict(pl.DataFrame({"message": OTHERS["German"]}))
