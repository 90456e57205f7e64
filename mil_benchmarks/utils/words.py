"""What the words in a user's table mean: yes and no, missing values, and misspellings."""

import re
import unicodedata

WHOLE = re.compile(r"[-+]?\d+([.,]0*)?")
FRACTION = re.compile(r"[-+]?(\d*[.,]\d+(e[-+]?\d+)?|\d+e-\d+)")
_YES = {"1", "true", "t", "yes", "y", "positive", "pos", "+"}
_NO = {"0", "-1", "false", "f", "no", "n", "negative", "neg", "-"}
# Without spaces and punctuation. Single letters are left out: F may mean female.
_NEGATIVE = {
    *("no", "false", "negative", "neg", "absent", "none", "other", "others", "rest", "background"),
    *("normal", "healthy", "control", "controls", "ctrl", "hc", "benign", "unaffected", "clean"),
    *("wt", "wild", "wildtype", "mss", "nonmsih", "pmmr", "hrp", "low", "alive", "living"),
    *("inactive", "decoy", "tumorfree", "tumourfree", "diseasefree"),
}
_MISSING = {
    *("", "na", "nan", "nat", "null", "nd", "unknown", "unk", "missing", "tbd", "pending"),
    *("unlabeled", "unlabelled", "undetermined", "indeterminate", "equivocal", "discrepancy"),
    *("notavailable", "notapplicable", "notevaluated", "notreported", "notassessed", "nottested"),
    *("notdone", "notperformed", "notknown", "nodata", "unavailable"),
}
_SYNONYMS = (
    {"wt", "wild", "wildtype"},
    {"mut", "mutant", "mutated", "mutation"},
    {"ctrl", "control"},
    {"m", "male"},
    {"f", "female"},
)
_DENIAL = r"(non|not|no|without|un|in)[-_ ]?"
_TOKEN = re.compile(r"[^\W\d_]+|\d+|\+|-(?![^\W_])")


def word_of(value: object) -> str:
    """One spelling for each label: 1, +1 and 1.0 are the same, and so are Yes and YES."""
    text = unicodedata.normalize("NFKC", str(value)).strip().casefold()
    if re.fullmatch(r"[-+]?\d(\.0+)?e[-+]0+", text):  # As numpy.savetxt writes a label.
        text = text.partition("e")[0]
    return str(int(re.split("[.,]", text)[0])) if WHOLE.fullmatch(text) else text


def as_it_looks(name: object) -> str:
    """`word_of`, also without the characters and the runs of spaces that nobody sees."""
    text = str(name)
    if not text.isascii():
        text = "".join(mark for mark in text if unicodedata.category(mark) != "Cf")
    return word_of(" ".join(text.split()))


def tokens_of(word: str) -> list[str]:
    """Its runs of letters and of digits, and a plus or minus that ends one, as in ER-."""
    return _TOKEN.findall(word)


def is_number(word: str) -> bool:
    return bool(WHOLE.fullmatch(word) or FRACTION.fullmatch(word))


def as_flag(word: str) -> int | None:
    """1 for a word that means yes, 0 for one that means no, and None for any other."""
    if word in _YES:
        return 1
    return 0 if word in _NO else None


def is_missing(word: str) -> bool:
    """Whether the word stands for no value, as NA, [Not Available] and Excel's #REF! do."""
    if word in ("+", "-") or not word.isascii():
        return False
    is_excel_error = word.startswith("#") and word.endswith(("!", "?"))
    is_signs = set(word) == {"+"}
    return is_excel_error or (re.sub(r"[\W_]", "", word) in _MISSING and not is_signs)


def is_negative(word: str) -> bool:
    """Whether the field uses this word for the negative class."""
    tokens = tokens_of(word)
    return "".join(tokens) in _NEGATIVE or tokens == ["-"]


def is_negative_beside(word: str, other: str) -> bool:
    """Whether `word` is evidently the negative one of the two."""
    if (as_flag(word), as_flag(other)) == (0, 1) or _denies(word, other):
        return True
    if _denies(other, word):
        return False
    # Of BRAF_WT and BRAF_MUT, only what differs counts.
    tokens = tokens_of(word)
    other_tokens = tokens_of(other)
    own = [token for token in tokens if token not in other_tokens]
    others = [token for token in other_tokens if token not in tokens]
    if own in (["non"], ["not"], ["without"]):
        return True
    return _has_negative(own) and not _has_negative(others)


def may_be_one_label(first: str, second: str, *, is_one_rare: bool = True) -> bool:
    """Whether two words look like spellings of one label. Only a rare one can be a typo."""
    if is_number(first) and is_number(second):
        return False
    if as_flag(first) is not None and as_flag(first) == as_flag(second):
        return True
    tokens = tokens_of(first)
    other_tokens = tokens_of(second)
    joined = {"".join(tokens), "".join(other_tokens)}
    if (len(joined) == 1 and tokens) or any(joined <= synonyms for synonyms in _SYNONYMS):
        return True
    if len(tokens) != len(other_tokens) or not is_one_rare:
        return False
    differing = [pair for pair in zip(tokens, other_tokens, strict=True) if pair[0] != pair[1]]
    return len(differing) == 1 and _is_slip(*sorted(differing[0], key=len))


def _has_negative(tokens: list[str]) -> bool:
    return is_negative("".join(tokens)) or any(map(is_negative, tokens))


def _denies(word: str, other: str) -> bool:
    return bool(re.fullmatch(_DENIAL + re.escape(other), word))


def _is_slip(shorter: str, longer: str) -> bool:
    """One letter more, or two swapped. One letter changed is too often meant: micro, macro."""
    if len(shorter) < 4 or not longer.isalpha():
        return False
    if len(shorter) == len(longer):
        places = range(len(shorter) - 1)
        return any(
            shorter[:at] + shorter[at + 1] + shorter[at] + shorter[at + 2 :] == longer
            for at in places
        )
    # A first letter is meant, as in atypical and NSCLC. A last I or V may count, as in StageII.
    last = len(longer.rstrip("iv"))
    return any(longer[:at] + longer[at + 1 :] == shorter for at in range(1, last))
