"""Write fictional earnings calls for `miniature.sh`. Every company, person and figure in them is invented."""

import random
import sys
from pathlib import Path

COMPANIES = ["Arvendale", "Brockmire", "Cindervale", "Dunmarrow", "Elsworthy", "Fennigold", "Garrowby", "Hallowmere"]
SEGMENTS = ["pumps", "coatings", "software", "services", "packaging", "sensors"]
MEASURES = ["gross margin", "revenue growth", "order growth", "price increase", "operating margin"]
LEAD_INS = [
    "Thanks for taking my question. You spent a good part of the prepared remarks on {segment}, and it is the piece of "
    "the business that we find the hardest to model from the outside, given how much has moved around this year.",
    "Good morning. I wanted to come back to {segment}, because your larger competitors have been telling quite "
    "different stories about that market over the last few weeks, and we are trying to square those with your results.",
]
ASKS = ["What was the {measure} in {segment} this quarter?", "Can you give us a number for the {measure} in {segment}?"]
REPLIES = [
    "Sure. The {measure} in {segment} was {figure} percent in the quarter, against {earlier} percent a year ago.",
    "Yes, it came in at {figure} percent. That {measure} compares with {earlier} percent for {segment} last quarter.",
    "I won't give you the exact number, but the {measure} in {segment} was better than the company average, and it "
    "improved from last quarter, mostly on mix and lower freight.",
    "Directionally, the {measure} in {segment} was a little softer than last year, because of resin costs, although "
    "pricing helped toward the end of the quarter.",
    "We don't disclose the {measure} for {segment}, and I am not going to comment on it today.",
    "That is not something that we break out. We may say more about {segment} at our investor day.",
]
CLOSINGS = [
    "I would add that I am very proud of the team and of how they have worked together through a busy year.",
    "As always, we remain focused on our customers and on running the company for the long term.",
    "Our strategy has not changed, and we will keep executing on the priorities that we set out in the spring.",
    "We appreciate the question, and we appreciate the interest that all of you have shown in the business.",
]


def generate_call(company: str, rng: random.Random) -> str:
    paragraphs = [
        f"{company} Industries, Inc.\nQ3 2025 Earnings Call\nOctober 28, 2025",
        "This call is fiction.",
        "Company Participants\nOttoline Farrowgate - Chief Financial Officer",
        "Conference Call Participants\nBartholomew Quillfeather - Larkspur Securities",
        "Question-and-Answer Session",
    ]
    for reply in REPLIES * 2:
        fields = {
            "segment": rng.choice(SEGMENTS),
            "measure": rng.choice(MEASURES),
            "figure": rng.randint(2, 45),
            "earlier": rng.randint(2, 45),
        }
        question = f"{rng.choice(LEAD_INS)} {rng.choice(ASKS)}".format(**fields)
        answer = " ".join([reply.format(**fields), *rng.sample(CLOSINGS, 2)])
        paragraphs += [f"Bartholomew Quillfeather\n{question}", f"Ottoline Farrowgate\n{answer}"]
    return "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    output_directory = Path(sys.argv[1])
    output_directory.mkdir(parents=True, exist_ok=True)
    for name in COMPANIES:
        (output_directory / f"{name}.txt").write_text(generate_call(name, random.Random(name)), encoding="utf-8")
