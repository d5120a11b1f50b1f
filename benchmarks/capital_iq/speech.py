"""Names and speech for generated Capital IQ exports. All of it is fiction."""

from itertools import product

_NAME_STEMS = ("Alderwick", "Brindlemoor", "Corvane", "Dunhallow", "Eskerby", "Fennimoor", "Galdridge", "Harrowmere")
_INDUSTRIES = ("Pumps", "Foods", "Freight", "Optics", "Textiles", "Software", "Minerals")
_GIVEN = ("Imara", "Tobiah", "Wenna", "Casimir", "Odalys", "Renwick")
_EXECUTIVES = [f"{given} {family}" for family, given in product(("Quillfeather", "Ostrander"), _GIVEN)]
_EXECUTIVES[1::2] = [f"{given} Varnholt" for given in _GIVEN]
_ANALYSTS = [
    f"{given} {family}" for given, family in zip(_GIVEN, ("Brassey", "Tolliven", "Marchbank") * 2, strict=True)
]
_ANALYSTS += ["Linnea Achterberg"]

OPERATOR = 0
PEOPLE = ["Operator", *_EXECUTIVES, *_ANALYSTS]
FIRMS = [None] * (1 + len(_EXECUTIVES)) + [f"{stem} Securities" for stem in _NAME_STEMS[: len(_ANALYSTS)]]


def get_company_name(number: int) -> str:
    """Return the name of company `number`."""
    return f"{_NAME_STEMS[number % len(_NAME_STEMS)]} {_INDUSTRIES[number % len(_INDUSTRIES)]} Inc. (fictional)"


def get_executive_index(company: int, executive_number: int) -> int:
    """Return the index in `PEOPLE` of one of the two executives of `company`."""
    return 1 + (2 * company + executive_number) % len(_EXECUTIVES)


def get_analyst_index(number: int) -> int:
    """Return the index in `PEOPLE` of analyst `number`."""
    return 1 + len(_EXECUTIVES) + number % len(_ANALYSTS)


NEXT_QUESTION = "Please stand by while we open the next line."
DRAFT = "This wording is from a draft or a preview, and must never reach the output, must it?"
REMARKS = (
    "Revenue rose 6% in the quarter, and we ended it with more cash than debt.",
    "We opened two sites, closed one, and kept our outlook for the year.",
    "Gross margin was 41%, and operating expenses were level with last year.",
)

_TOPICS = ("gross margin", "capital spending", "the order backlog", "pricing", "customer churn", "free cash flow")
_QUESTIONS = (
    "I want to stay on {}, because it moved more than most of us had modelled and the release says little about it. "
    "How much of the change came from the new contracts, and what figure should we assume for next quarter?",
    "Last time you told us that {} would be back to normal by the summer. By how much did it change this quarter?",
    "Maybe you could walk us through {} by region, and put a number on what you expect for the full year.",
    "You said [indiscernible] about {} in the prepared remarks. What is the target now, and when do you reach it?",
)
_ANSWERS = (
    "About two thirds of the change in {} came from the new contracts, and the rest was currency. For next quarter "
    "you should assume an improvement of 3% to 4%. We have signed orders that cover nearly all of that, and the first "
    "five weeks came in a little ahead of the plan that we gave the board in the spring.",
    'We do not break out {}, and I am not going to start on this call. Our policy is "one number, once a year".',
    "There are a lot of moving pieces in {}. The team has done a tremendous job of staying close to our customers, and "
    "we feel very good about where we stand for the long term. As you know, we have always run this business for the "
    "next decade rather than the next quarter, and that discipline is what will carry us through the cycle.",
    "Yes. In the Americas {} improved by 5%, in Europe it was flat, and for the full year we expect 4%.",
)
EXCHANGES = [
    (question.format(topic), f"{answer.format(topic)} That is how we see it as of {month}.")
    for topic in _TOPICS
    for question, month, answer in zip(_QUESTIONS, ("March", "June", "September", "December"), _ANSWERS, strict=True)
]
ADDITIONS = [
    f"I would add one thing on {topic}: {remark}"
    for topic in _TOPICS
    for remark in ("the board looks at it every month.", "the seasonal pattern is the same as it was last year.")
]
