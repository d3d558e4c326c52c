"""Queries and passages that a model is run on when it loads: varied in length, script and match."""

from collections.abc import Iterator

import numpy as np

from rankloop_ranking.models.tokens import TokenReader

Pair = tuple[list[int], list[int]]

# For measuring the channels. A change here moves every int8 score a little.
RANDOM_LENGTHS = (4, 8, 12, 16, 24, 32, 48, 64, 96) * 4
CALIBRATION = (
    (
        "how long does it take to boil an egg",
        "Place the eggs in a pan of cold water, bring it to the boil, and simmer for 6 to 10 "
        "minutes. Cool them under the tap before peeling, or the shell will stick.",
    ),
    (
        "usb-c charger 65w",
        "PowerCube 65 W GaN wall charger, 2 x USB-C (PD 3.0), black; EU plug. Price: $39.99",
    ),
    (
        "Who signed the treaty of 1648?",
        "The central bank left interest rates unchanged on Thursday, citing slower growth in "
        "manufacturing and a tight labour market. Analysts had expected a cut.",
    ),
    (
        "what limits the efficiency of a heat engine",
        "We measure entropy production in a turbine at high pressure ratios, and compare it with "
        "a numerical solution of the flow equations. Losses grow with the temperature gradient.",
    ),
    ("laptop", 'Notebook 14" 16 GB'),
    ("drill", "Torvik XD-18V/2 Cordless Drill Driver 18V 2.0Ah, 13mm chuck, 2 batteries"),
    ("sofa cover", "Sofa Cover"),
    ("kettle 1.7l", "KT4471B 1700ml 2200W"),
    ("jazz", "Opening hours"),
    ("sort a list in python", "items.sort(key=lambda it: it['name'], reverse=True)  # O(n log n)"),
    ("ERR_CONNECTION_RESET", "Error 502: upstream closed (see https://example.com/status?id=17)"),
    ("is ibuprofen safe in pregnancy?", "No. Ask your doctor before taking ibuprofen if pregnant."),
    (
        "cancel my lease",
        "The Tenant may terminate this Agreement under § 4(b), on 30 days' notice.",
    ),
    ("best pizza near me", "omg sooo good!!! we waited an hour but I'd go again :) 5/5"),
    ("who won the 1998 final", "France 3-0 Brazil (12 July 1998, Saint-Denis); Zidane 27', 45'"),
    ("où acheter un billet", "Les billets sont en vente au guichet, ou en ligne jusqu'à minuit."),
    ("東京の天気", "明日の東京は晴れ、最高気温は25度です。 내일은 비가 옵니다. الطقس مشمس اليوم"),
    (
        "qual é a capital do Brasil",
        "Brasília é a capital federal. Der Zug fährt um acht Uhr ab. Доставка занимает три дня. "
        "我想申请退款。",
    ),
)

# For comparing int8 with fp32, on text that the calibration hasn't seen.
CHECK = (
    (
        "reset a forgotten password",
        "Choose 'Forgot password' on the sign-in page, and we will email you a link to set a new "
        "one. The link works for an hour.",
    ),
    ("reset a forgotten password", "Orders over $50 ship free, and arrive in 3 to 5 working days."),
    (
        "why do leaves change colour",
        "In autumn, trees stop making chlorophyll. As the green fades, the yellow and orange "
        "pigments that were there all summer begin to show.",
    ),
    ("why do leaves change colour", "Oak trees can live for a thousand years."),
    ("running shoes for women", "Trail shoe, men's, waterproof, sizes 7-13"),
    ("horario del museo", "El museo abre de martes a domingo, de diez a seis."),
)


def calibration(reader: TokenReader) -> Iterator[Pair]:
    """The written pairs, one long one, and random words, which suit a model of any language."""
    written = _read(reader, CALIBRATION)
    yield from written
    yield written[0][0], [word for _, passage in written for word in passage]
    random = np.random.RandomState(0)  # Unlike a Generator's, its numbers never change.
    for number, length in enumerate(RANDOM_LENGTHS):
        # Vocabularies have the common words first, and every other passage leans towards those.
        places = random.rand(length) ** (1 if number % 2 else 4)
        passage = (places * reader.vocabulary_size).astype(int)
        found = random.choice(passage, random.randint(1, 5))
        others = random.randint(reader.vocabulary_size, size=random.randint(4))
        yield [*found.tolist(), *others.tolist()], passage.tolist()


def check(reader: TokenReader) -> list[Pair]:
    return _read(reader, CHECK)


def _read(reader: TokenReader, pairs: tuple[tuple[str, str], ...]) -> list[Pair]:
    return [(reader.ids(query), reader.ids(passage)) for query, passage in pairs]
