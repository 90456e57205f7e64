"""A benchmark's fingerprint: one SHA-256 of its instances, bags, labels and folds."""

from collections.abc import Mapping

from mil_benchmarks.kinds import CLASSES, kind_named
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.digests import digest_array, digest_json

from .bag_fields import PER_BAG, PER_INSTANCE
from .bags import Bags


def digest_bags(bags: Bags) -> str:
    digests = {"instances": bags.store.digest()}
    for name in ("sizes", *PER_BAG, *PER_INSTANCE):
        if (values := getattr(bags, name)) is not None:
            is_of_kind = name.endswith("labels") and name in PER_BAG and bags.kind != CLASSES
            plain = kind_named(bags.kind).as_numbers(values) if is_of_kind else values
            digests[name] = digest_array(plain)
    if bags.kind != CLASSES:
        digests["kind"] = bags.kind
    words = [each.words for each in bags.description if each.words]
    if words and bags.has_words_or_gaps:
        digests["words"] = digest_json(words)
    return digest_json(digests)


def fingerprint(parts: Mapping[str, Bags], folds: Array | None, roles: Array | None = None) -> str:
    digests = {name: digest_bags(bags) for name, bags in parts.items()}
    if folds is not None:
        digests["folds"] = digest_array(folds)
    if roles is not None:
        digests["roles"] = digest_array(roles)
    return digest_json(digests)
