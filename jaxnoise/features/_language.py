"""Noticing other languages in the Latin alphabet, which an English encoder reads without error."""

from collections.abc import Sequence

_SAMPLED = 1000
_ENGLISH = "the and of to is it for you my with that this have was are not how what can on at be"
# Common small words that are rare in English, also in its names and abbreviations.
_OTHERS = (
    "und der das ist nicht ich ein eine mein meine für wie kann wurde auf",  # German
    "le les et est une je pas pour mon dans avec qui du sur vous",  # French
    "que por una para con mi es cómo puedo está pero qué",  # Spanish
    "não uma meu minha com em foi como você",  # Portuguese
    "che il di è non sono mio mia della gli",  # Italian
    "het een niet ik mijn voor zijn",  # Dutch
    "och att är jag inte og ikke jeg på",  # Swedish, Danish and Norwegian
    "nie się jest że jak není jsem",  # Polish and Czech
    "bir ve bu için değil",  # Turkish
    "yang tidak saya untuk dengan",  # Indonesian
    "của không tôi và là",  # Vietnamese
)


def foreign_share(texts: Sequence[str]) -> float:
    """The share of these lower-case texts with more small words of other languages than English."""
    english, others = set(_ENGLISH.split()), set(" ".join(_OTHERS).split())
    sample = list(filter(None, texts))
    sample = sample[:: 1 + len(sample) // _SAMPLED]
    words = ({word.strip(".,!?¿¡") for word in text[:1000].split()} for text in sample)
    return sum(len(found & others) > len(found & english) for found in words) / max(len(sample), 1)
