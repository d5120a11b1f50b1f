"""Classify speech by dialogue act: question, pleasantry, handoff, or request to repeat."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from sidestep.transcripts.patterns import PhraseMatcher, build_word_set, compile_any, normalize_speech

LONG_TURN_LENGTH = 400
"""A turn longer than this many characters is assumed to have content, without analysis."""

_MAX_PLEASANTRY_WORDS = 22
_SENTENCE_END = re.compile(
    r"[.?!…\]\n](?:(?<=\n)|(?<=[.?!])[\"”]\s|(?<!\b[A-Z]\.)(?<!\b[MD][rs]\.)(?<!Mrs\.)\s)"
)  # The leading character class lets the search skip most of the text.
_WORD = re.compile(r"[\w'%$]+")
_CLAUSE_END = re.compile(r"[,;] | -+ |—")
_CONTENT_MARKER = re.compile(r"[$%]|\bbut\b|\bnot\b|n't\b|cannot")
_ANNOTATION = re.compile(r"\[[^\[\]]{0,60}\]|\([^()]{0,60}\)|<[^<>]{0,20}>")

_FILLERS = build_word_set(
    """ok okay alright all right great good perfect excellent awesome cool fine fantastic wonderful terrific super nice
    sure yes yeah yep yup no oh ah uh um hmm mm huh wow so and but well hi hey hello morning afternoon evening day
    thanks thank you very much really lot guys everyone everybody folks both team gentlemen sir ma'am madam ji again too
    got it gotcha understood understand i see that that's thats is was makes make sense fair enough helpful clear useful
    a the for of to just then sorry please welcome you're bye cheers appreciate appreciated indeed absolutely exactly
    correct noted interesting color colour there as always course question questions"""
)
_COURTESY = compile_any(
    r"\bthank|\bappreciate|congrat|my pleasure|take care|keep up the",
    r"good luck|best of luck|all the (?:very )?best|best wishes|have a (?:good|great|nice)",
    r"look(?:ing)? forward to (?:it|that|the|speak|see|talk|hear)",
    r"(?:back|join|rejoin)\w{0,3} (?:in |into |to )?(?:the )?(?:queue|line)",
    r"(?:pass|leave|turn) it (?:on|there|back|over|at)|that(?:'s| is| was| will be) (?:all|it)\b",
    r"(?:very|really|super|that's|that is) (?:helpful|clear|useful)|makes (?:\w+ ){0,3}sense|answer(?:s|ed) my q",
    r"(?:nice|great|good|strong) (?:quarter|job|results|to (?:hear|see|talk|speak))",
    r"hope (?:you|that help|that answer|all|every)",
)
_CONNECTION_CHECK = compile_any(
    r"hear (?:me|you|us)\b|(?:i|you|you're|voice|line) (?:am |are |is |not ){0,2}audible|you (?:still )?there\b",
    r"on mute|unmute|loud and clear|is (?:it|this|that) better|handset|line is (?:now )?open",
    r"(?:breaking|broke) up|cutting (?:out|off)|lost you|one (?:moment|second)|go ahead\W*(?:\w+\W*)?$",
    r"how are you\W*(?:doing|today|guys|all)?\W*(?:\w+\W*)?$|how(?:'s| is) it going\W*$|how you doing",
    r"(?:^|i'm |i am )doing (?:well|good|great)|does that (?:help|answer|make sense)",
    r"(?:can|may|could|if) i (?:\w+ ){0,2}(?:ask|squeeze|sneak|have|slip)(?: in)? (?:just )?(?:one|another|a|my)"
    r"(?: (?:more|last|quick|second|follow.?up|question|in)){0,4}\W*$",
    r"(?:have|is there|got) a follow.?up\W*$",
)
_GREETING = PhraseMatcher(
    r"\b(?:hi|hey|hello|morning|afternoon|evening|welcome|congrat\w+)\b", _CONNECTION_CHECK.pattern
)
_REQUEST = PhraseMatcher(
    r"\b(?:wonder(?:ing|ed)?|curious|should we|is (?:it|that|there|this)|talk (?:about|to|through))\b",
    r"\b(?:can|could|would|will|do|did|are|have) you\b|if you (?:could|can|would|might)",
    r"\b(?:help|tell|give|walk|take|remind|update) (?:me|us)\b|please (?:share|explain|elaborate|provide|comment)",
    r"(?:want(?:ed)?|like|love|trying|hoping) to (?:ask|know|under|get|hear|check|conf|clar)",
    r"\bany (?:color|colour|thought|comment|update|sense|guidance|idea)|question (?:is|on|about|for|was|would)\b",
    r"\bhow (?:much|many|do|does|should|are|is|long|about)\b",
    r"\bwhat(?:'s| is| are| was| were| about| do| does| would| will| kind)\b",
)
_SIGN_OFF = re.compile(r"(?:appreciate (?:the|your) time|that(?:'s| is| was) (?:very |really )?helpful)[^.]{0,20}\W*$")
_REPEAT_REQUEST = compile_any(
    r"(?:you|please|just|mind) repeat(?:ing)?\b|say (?:that|it) again|come again|pardon|rephrase|^(?:i'm )?sorry\?",
    r"(?:didn't|did not|couldn't|could not) (?:quite )?(?:catch|hear|get (?:the|you|that))",
    r"\bi (?:didn't|did not|don't) (?:quite )?(?:follow(?: you| that)?\W*$|get you\W*$|get what you)",
    r"trouble hearing|(?:can't|cannot) hear you|speak (?:up|(?:a \w+ )?louder)|(?:little|bit) louder",
    r"your voice is (?:not |in|break|coming)",
    r"not (?:\w+ )?sure (?:i underst|what you)",
    r"(?:what was|remind me(?: of)?|forgot|missed) (?:the|your) (?:\w+ ){0,2}(?:question|part|one|half)",
    r"your (?:second|other|last|first|third) question (?:was|again)\W*$",
)
_CLARIFICATION = compile_any(r"you(?:'re| are)? (?:mean|asking|talking|referring)", r"understand (?:the|your) question")
_NOT_AN_ANSWER = compile_any(_REPEAT_REQUEST.pattern, _CLARIFICATION.pattern, "sorry")
_HANDOFF = PhraseMatcher(
    r"you want to (?:take|start|go|handle|answer|add|comment|cover|talk|address|jump)|why don't (?:you|i)",
    r"(?:let|ask|have) \w+ (?:to )?(?:take|answer|handle|address|comment|start|cover)",
    r"(?:i'll|i will|i can|let me) (?:take|start|handle) (?:that|this|it)(?: one)?(?:,? \w+)?\W*$",
    r"(?:over|turn|(?:turn|hand|pass) (?:it|this|that)) to (?:you|\w+\W*$)",
    r"(?:one|question)(?:'s| is)? for you|(?:can|will|would) you take|anything (?:\S+ ){0,3}to add\S*\?",
)
_OFFER_TO_CONTINUE = PhraseMatcher(
    r"(?:shall|should) i (?:\w+ )?(?:ask|put|give|go on|continue|go ahead|list)[^.?]{0,60}\?\W*$",
    r"(?:can|may) i (?:ask|put) [^.?]{0,30}(?:now|too|as well)\?\W*$",
    r"(?:want|like|prefer) me to (?:ask|put|give|go on|continue|list)[^.?]{0,60}\?\W*$",
)
_INVITATION = PhraseMatcher(
    r"(?:let (?:me|us)|let's|(?:can|could|may) (?:i|we)) (?:have|hear|get) "
    r"(?:(?:that|it|those) (?:one )?(?:too|as well)|(?:them )?all|both|(?:the|your) (?:other|second|next|rest))",
    r"(?:ask|give (?:me|us)|go ahead with|go on with|finish|complete|list) (?:all (?:of )?)?(?:the|your) "
    r"(?:(?:other|second|next|remaining) (?:one|question)|questions)",
    r"(?:take|answer|address|deal with) (?:\w+ ){1,4}(?:together|at once|in one go)\W*$",
    r"(?:i'll|you'll|we'll|let's) (?:do|take) (?:the )?\w+(?: one)? first\W*$",
    r"(?:ask|give (?:me|us)) (?:them all|both|all of them)",
)
_RESTATEMENT = PhraseMatcher(
    r"(?:let me|i'll|i will|allow me to|just to) (?:\w+ )?(?:summari[sz]e|repeat|restate|recap|translate|paraphrase)"
    r"(?:\W*$|(?: \S+){0,3} questions?)",
    r"(?:'s?|the|his|her|your|their) (?:\w+ )?(?:questions?|one) (?:is|are|was|were|relates?|concerns?)"
    r"(?! finish| over| clear)\b",
    r"(?<!we )(?:is asking|are asking|'re asking|(?:wants?|would like) to (?:know|understand))\b",
)
_MAX_INVITATION_WORDS = 25


def split_sentences(text: str) -> list[tuple[int, str]]:
    """Return (offset, sentence) for each sentence in `text`.

    Unlike `sidestep.sentences`, this also splits at line breaks and bracketed annotations, and not at initials.
    """
    bounds = [0, *(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    return [(start, sentence) for start, end in pairwise(bounds) if (sentence := text[start:end].strip())]


def extract_content(text: str) -> list[str]:
    """Return the sentences in `text` other than thanks, greetings and connection checks."""
    return list(_iter_content(text))


def _iter_content(text: str) -> Iterator[str]:
    for _, sentence in split_sentences(_ANNOTATION.sub("", text)):
        if sentence.count(" ") > _MAX_PLEASANTRY_WORDS or not _is_filler_sentence(sentence):
            yield sentence


@lru_cache(maxsize=2**14)
def _is_filler_sentence(sentence: str) -> bool:
    """Return whether every clause of `sentence` is filler, such as thanks, a greeting or a connection check.

    `Thanks, Ada, we don't disclose that` is not filler.
    """
    sentence = sentence.replace("’", "'").replace("\ufffd", "'")
    words = _WORD.findall(sentence)
    content_words = [word for word in words if word.lower() not in _FILLERS]
    if len(content_words) > 14:
        return False
    if _is_name_only(content_words):
        return not content_words or (len(content_words) < len(words) and not _is_elliptical_question(sentence))
    lowered = sentence.lower()
    if len(content_words) <= 8 and _CONNECTION_CHECK.search(lowered):
        return True
    may_be_courtesy = all(map(str.istitle, content_words)) or _COURTESY.search(lowered) is not None
    return may_be_courtesy and "?" not in sentence and all(map(_is_courtesy, _CLAUSE_END.split(sentence)))


def _is_courtesy(clause: str) -> bool:
    if _is_name_only([word for word in _WORD.findall(clause) if word.lower() not in _FILLERS]):
        return True
    lowered = clause.lower()
    return bool(_COURTESY.search(lowered)) and not _CONTENT_MARKER.search(lowered) and not _REQUEST.is_in(clause)


def _is_name_only(words: list[str]) -> bool:
    return len(words) <= 2 and all(word.istitle() and "'" not in word for word in words)


def _is_elliptical_question(sentence: str) -> bool:
    """Return whether `sentence` is a question that consists of only a name, such as `And for Europe?`."""
    return sentence.endswith("?") and normalize_speech(sentence).startswith(("and ", "so "))


def is_pleasantry(text: str) -> bool:
    """Return whether `text` is only thanks, a greeting, an acknowledgement or a connection check."""
    return len(text) <= (LONG_TURN_LENGTH // 3 if "?" in text else LONG_TURN_LENGTH) and not any(_iter_content(text))


def has_question(text: str) -> bool:
    """Return whether `text` contains a question, with or without a question mark, which transcribers often omit."""
    if len(text) > LONG_TURN_LENGTH:
        return "?" in text or _REQUEST.is_in(text)
    return any("?" in sentence or _REQUEST.is_in(sentence) for sentence in _iter_content(text))


def is_sign_off(text: str) -> bool:
    """Return whether `text` ends by thanking management for earlier answers."""
    return bool(_SIGN_OFF.search(normalize_speech(text[-60:])))


def count_words(sentences: list[str]) -> int:
    return sum(sentence.count(" ") + 1 for sentence in sentences)


def is_repeat_request(text: str) -> bool:
    """Return whether `text` ends with a request to repeat or clarify the question."""
    if "?" not in text[-100:] and not (len(text) < 120 and _REPEAT_REQUEST.search(normalize_speech(text))):
        return False
    ending = [normalize_speech(sentence) for _, sentence in split_sentences(text[-200:])[-2:]]
    return any(map(_REPEAT_REQUEST.search, ending)) or (text.endswith("?") and any(map(_CLARIFICATION.search, ending)))


def is_clarifying_question(sentences: list[str]) -> bool:
    """Return whether `sentences` are only a short clarifying question, such as `For next year?`."""
    are_questions = all(sentence.endswith("?") for sentence in sentences)
    return are_questions and count_words(sentences) <= 15 and not is_handoff(sentences)


def is_invitation(reply: str, question: str) -> bool:
    """Return whether `reply` only invites the analyst to add further questions to `question`."""
    if reply.count(" ") >= _MAX_INVITATION_WORDS or _CONTENT_MARKER.search(reply):
        return False
    sentences = extract_content(reply)
    is_invited = [_INVITATION.is_in(sentence) for sentence in sentences]
    if is_invited and all(is_invited):
        return True
    return _OFFER_TO_CONTINUE.is_in(question[-120:]) and (any(is_invited) or not sentences)


def is_restatement(text: str) -> bool:
    """Return whether `text` only repeats or summarizes a question for the respondent."""
    if len(text) > 2 * LONG_TURN_LENGTH or not _RESTATEMENT.is_in(text[:200]):
        return False
    rest = [sentence for sentence in extract_content(text) if not _RESTATEMENT.is_in(sentence)]
    return all(sentence.endswith("?") or _is_handoff_sentence(sentence) for sentence in rest)


def has_partial_answer(sentences: list[str]) -> bool:
    """Return whether `sentences`, which end with a request to repeat the question, also answer part of it."""
    statements = (normalize_speech(part) for part in sentences if len(part) > 30 and not part.endswith("?"))
    return not all(map(_NOT_AN_ANSWER.search, statements))


def is_greeting(text: str) -> bool:
    """Return whether `text` is a greeting or a connection check, which precedes an answer and cannot be one."""
    return _GREETING.is_in(text)


def is_handoff(sentences: list[str]) -> bool:
    """Return whether `sentences` only pass the question to a colleague."""
    return all(map(_is_handoff_sentence, sentences))


def _is_handoff_sentence(sentence: str) -> bool:
    is_name_prompt = len(sentence) < 20 and sentence.istitle() and sentence.endswith("?")
    return is_name_prompt or (len(sentence) < 120 and _HANDOFF.is_in(sentence))
