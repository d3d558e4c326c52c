"""Queries and passages that a model is run on when it loads: varied in length, script and match."""

# For measuring each channel's range. A change here moves every int8 score a little.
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
