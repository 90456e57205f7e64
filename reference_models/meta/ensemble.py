"""`Ensemble`: a few unlike models, weighted by how they do inside the training bags."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import clone

from mil_benchmarks.core.bags import Bags
from mil_benchmarks.kinds import kind_named
from mil_benchmarks.utils.arrays import Array
from mil_benchmarks.utils.seeding import generators_restored

from ..base import BagModel, State
from ..common.inner_folds import inner_folds
from ..common.parameters import RANDOM_STATE, Allowed, Constraints, seed_from, whole
from ..registry import get_model
from .fits import Fitter, kinds_learned_by, seeded_copy
from .held_out import Scale, evidence_in, held_out_scores
from .lines import best_line
from .one_per_label import scores_of


class _Member(NamedTuple):
    """It is dropped beyond so many training instances, which would cost it their square."""

    settings: Mapping[str, Any]
    max_instances: float = np.inf


# Each has one setting, because the weights do the choosing.
MEMBERS = {
    "classes": {
        "pooled-logistic": _Member({}),
        "pooled-forest": _Member({"trees": 100}),
        "isrt": _Member({"trees": 200}, 200_000),
        "mi-graph": _Member({"gamma": 1.0, "C": 10.0}, 30_000),
        "mind": _Member({"power": 2.0, "C": 100.0}, 20_000),
        "miles": _Member({"gamma": 1.0, "C": 4.0}, 20_000),
        "max-svm": _Member({"gamma": 1.0, "C": 10.0}, 10_000),
    },
    "regression": {
        "pooled-ridge": _Member({}),
        "pooled-forest": _Member({"trees": 100}),
        "panther": _Member({}),
    },
    "survival": {"pooled-cox": _Member({}), "panther": _Member({})},
}
_MOST_BAGS_BY_INSTANCES = 10**8
# How far a member's weight falls with its loss. At 1, the best would take nearly all of it.
_TEMPERING = 0.5
Members = Sequence[Any] | Mapping[str, Any] | None


def _are_models(members: Any) -> bool:
    listed = [*members.values()] if isinstance(members, Mapping) else members
    is_list = isinstance(listed, list | tuple) and bool(listed)
    return is_list and all(hasattr(each, "get_params") and not callable(each) for each in listed)


class Ensemble(BagModel):
    """One model that needs no tuning: several unlike ones, weighted by their out-of-fold scores.

    Each member's scores are turned into log-odds, values or risks. The likelier they make the
    training labels, the more weight it gets.

    Parameters
    ----------
    members : list or dict, optional
        Reference models' names, or any estimators over bags. A dictionary names them. By default,
        some quick reference models that suit the kind of label, without those that would not scale
        to the data. They need the `numba` extra.
    inner_folds : int
        The number of folds that give the out-of-fold scores.
    random_state : int, RandomState or None
        It seeds those folds and the members.

    Attributes
    ----------
    weights_ : dict of str to float
        By the member's name. They sum to 1.

    Examples
    --------
    >>> from mil_benchmarks import load
    >>> digits = load("digits_standard_3")
    >>> Ensemble(["pooled-logistic", "mi-graph"]).fit(digits.train[:60]).predict(digits.test).shape
    (116,)
    """

    CONSTRAINTS: ClassVar[Constraints] = {
        "members": Allowed(
            "a list or a dictionary of reference models' names or of estimators",
            lambda members: members is None or _are_models(members),
        ),
        "inner_folds": whole(2, 100),
        "random_state": RANDOM_STATE,
    }
    copies_its_input = True

    def __init__(
        self, members: Members = None, *, inner_folds: int = 5, random_state: Any = 0
    ) -> None:
        self.members = _as_estimators(members)
        self.inner_folds = inner_folds
        self.random_state = random_state

    def set_params(self, **parameters: Any) -> Self:
        """Change some parameters.

        Parameters
        ----------
        **parameters
            As for the constructor.

        Returns
        -------
        self
        """
        super().set_params(**parameters)
        self.members = _as_estimators(self.members)
        return self

    @property
    def kinds(self) -> tuple[str, ...]:  # type: ignore[override]
        """The kinds of label that all members can learn."""
        given = _named(self.members).values() if _are_models(self.members) else ()
        return tuple(k for k in MEMBERS if all(k in kinds_learned_by(each) for each in given))

    @property
    def extra(self) -> str:  # type: ignore[override]
        """The extra that its default members need."""
        return "numba" if self.members is None else ""

    def _fit(self, bags: Bags) -> None:
        seed = seed_from(self.random_state)
        kind = kind_named(bags.kind)
        width = 2 if kind.has_classes else 1
        members = _named(self.members or _default_members(bags))
        fitters = {
            name: Fitter(partial(seeded_copy, each, seed), kind, width, kind.headline(width), seed)
            for name, each in members.items()
        }
        # No default member for classes searches, so each keeps its scale from fit to fit.
        rescales = self.members is not None or not kind.has_classes
        folds = inner_folds(bags, self.inner_folds, seed)
        self.lines_ = dict.fromkeys(members, (1.0, 0.0))
        merits = np.zeros(len(members))
        with generators_restored():
            for at, (name, fitter) in enumerate(fitters.items() if folds else ()):
                scores = held_out_scores(fitter, bags, folds, rescales=rescales)[:, 0]
                self.lines_[name], merits[at] = best_line(scores, bags)
            self.weights_ = dict(zip(members, _weights(merits, len(bags)), strict=True))
            self.members_ = {n: fitters[n].fit(bags, None) for n in members if self.weights_[n]}
        self.scales_ = {
            name: Scale.of(member, bags, kind, width)
            for name, member in self.members_.items()
            if rescales
        }

    def _scores(self, bags: Bags) -> Array:
        kind = self._kind
        answers = []
        for name, member in self.members_.items():
            evidence = evidence_in(*scores_of(member, bags, kind, 1 + kind.has_classes), kind)
            if name in self.scales_:
                evidence = self.scales_[name].applied(evidence)
            answers.append(np.polyval(self.lines_[name], evidence[:, 0]))
        return np.asarray(np.dot([self.weights_[name] for name in self.members_], answers))

    def _usable(self, bags: Bags) -> Bags:
        return bags  # Each member judges them.

    def __saved_state__(self) -> State:
        return super().__saved_state__() | {"has_own_members": self.members is not None}

    @classmethod
    def __from_saved__(cls, parameters: State, state: State, options: State) -> Self:
        if state.pop("has_own_members"):
            parameters["members"] = clone(state["members_"])
        return super().__from_saved__(parameters, state, options)


def _default_members(bags: Bags) -> dict[str, Any]:
    count = len(bags.store)
    is_small = count * len(bags) <= _MOST_BAGS_BY_INSTANCES
    return {
        name: get_model(name, **member.settings)
        for name, member in MEMBERS[bags.kind].items()
        if count <= member.max_instances and (is_small or member.max_instances > 10**5)
    }


def _weights(merits: Array, bags: int) -> list[float]:
    # As if there were 100 bags at most, so that more data does not leave one member alone.
    weights = np.exp(_TEMPERING * (merits - merits.max()) * min(1, 100 / bags))
    weights[weights < 0.02] = 0
    return [float(each) for each in weights / weights.sum()]


def _as_estimators(members: Any) -> Any:
    """Members without a name among them stay the same object, as scikit-learn's `clone` needs."""
    if not isinstance(members, list | tuple | Mapping):
        return members
    named = _named(members)
    if not any(isinstance(each, str) for each in named.values()):
        return members
    return {
        name: get_model(each) if isinstance(each, str) else each for name, each in named.items()
    }


def _named(members: Any) -> dict[str, Any]:
    if isinstance(members, Mapping):
        return dict(members)
    titles = [each if isinstance(each, str) else type(each).__name__ for each in members]
    return {
        title if titles.count(title) == 1 else f"{title} {at}": member
        for at, (title, member) in enumerate(zip(titles, members, strict=True))
    }
