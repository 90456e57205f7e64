"""The reference entries in leaderboard/: what each one is, and what it is run on."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pyarrow.parquet as pq

from mil_benchmarks.catalog.targets import resolve

LEADERBOARD = Path(__file__).parents[2] / "leaderboard"
PAPER_SEED = 42
PAPER_HEADS = ("fully-connected", "max-pool", "max-pool-fc", "avg-pool-fc", "noisy-and")


@dataclass(frozen=True)
class Part:
    """Benchmarks and suites that an entry is run on. `repeats` limits each protocol."""

    names: str
    seeds: tuple[int, ...] = (0,)
    repeats: int | None = None
    instance_scores: bool = True

    def missing(self, done, within=None, repeats=None):
        """The benchmarks that lack a repeat, grouped by the number of repeats that they need.

        `done` holds (benchmark, seed, repeat). `within` holds the only targets that are wanted,
        and `repeats` is a further limit.
        """
        wanted = {target.name: target for target in within or resolve(self.names.split())}
        groups = {}
        for target in resolve(self.names.split()):
            if target.name not in wanted:
                continue
            limits = [self.repeats, repeats, target.repeats, wanted[target.name].repeats]
            count = min(filter(None, [*limits, repeats_of(target)]))
            if not done.issuperset(product([target.name], self.seeds, range(count))):
                groups.setdefault(count, []).append(target.name)
        return groups


def repeats_of(target):
    return target.entry.pin["repeats"] or 1


@dataclass(frozen=True)
class ReferenceEntry:
    """One folder of the leaderboard. `model` and `name` are the folder's name unless given.

    `family` is the kind of model, for the entries in the table of diagnostic tests.
    """

    folder: str
    description: str
    parts: tuple[Part, ...]
    family: str = ""
    model: str = ""
    settings: tuple[str, ...] = ()
    name: str = ""
    encoder: str = ""

    @property
    def path(self):
        return LEADERBOARD / self.folder

    def done(self):
        """Each (benchmark, seed, repeat) that the folder holds. Nothing is validated or scored."""
        if not (path := self.path / "predictions.parquet").exists():
            return set()
        keys = ["benchmark", "seed", "repeat"]
        table = pq.read_table(path, columns=keys).group_by(keys).aggregate([])
        return set(zip(*(table[key].to_pylist() for key in keys), strict=True))


def network(names, *, seeds=(PAPER_SEED,), **options):
    return Part(names, seeds, **options)


def rival(folder, description, *suites, family=""):
    names = ["diagnostic"] * bool(family) + ["classic", "newsgroups", *suites]
    return ReferenceEntry(folder, description, (Part(" ".join(names)), PANEL, DIGITS), family)


def paper_head(head, *parts, family=""):
    description = "Grahn's network (2021) with this head, after 10 epochs."
    return ReferenceEntry(head, description, (CORE, GRAHN, *parts, NETWORK_DIGITS), family)


def ablation(folder, setting, change):
    description, name = "An ablation from the mi-Sim paper.", f"mi-sim, {change}"
    return ReferenceEntry(folder, description, (Part("tiger"),), "", "mi-sim", (setting,), name)


# Instance scores are large, so the networks keep them on `core` and `diagnostic` alone.
CORE, DIAGNOSTIC = network("core"), network("diagnostic")
GRAHN = network("grahn", instance_scores=False)
MORE_SEEDS = network("core", seeds=(43, 44), instance_scores=False)
NETWORK_DIGITS = network("digits", instance_scores=False)
DIGITS = Part("digits", instance_scores=False)
FIRST_REPEAT = network("classic newsgroups", repeats=1)
PANEL = Part("panel", instance_scores=False)
NEW_SUITES = "protein web trec9 biocreative scene reuters colon"
TWO_SUITES = Part("classic newsgroups")
EVERYTHING = Part(
    "grahn classic newsgroups corel msrc digits extended noise diagnostic corel_binary birds "
    f"mutagenesis {NEW_SUITES}"
)
PHOTOGRAPHS = ("corel", "msrc")
ABLATIONS = (
    ablation("mi-sim-no-consistency", "consistency=false", "no consistency"),
    ablation("mi-sim-euclidean", "similarity=euclidean", "Euclidean ranks"),
    ablation("mi-sim-degree", "ranking=degree", "node degree"),
    ablation("mi-sim-gaussian", "similarity=gaussian", "Gaussian graph"),
)
ENTRIES = (
    ReferenceEntry("constant", "Always the commoner training label.", (EVERYTHING,), "floor"),
    ReferenceEntry(
        "pooled-logistic",
        "Logistic regression on each bag's mean instance.",
        (EVERYTHING,),
        "floor",
    ),
    rival(
        "mi-sim",
        "Our reading of mi-Sim (Rastegari et al. 2015).",
        *PHOTOGRAPHS,
        "mnist_standard_3 fashion_standard_3 cifar10_standard_3",
        family="instance discovery",
    ),
    rival(
        "mi-svm",
        "mi-SVM (Andrews et al. 2002): it relabels the instances of positive bags.",
        *PHOTOGRAPHS,
        family="instance SVM",
    ),
    rival(
        "max-svm",
        "MI-SVM (Andrews et al. 2002): one witness for each positive bag.",
        *PHOTOGRAPHS,
        family="instance SVM",
    ),
    rival("mi-kernel", "The normalised set kernel (Gärtner et al. 2002).", family="set kernel"),
    rival(
        "miles",
        "MILES (Chen et al. 2006), with a squared hinge loss.",
        *PHOTOGRAPHS,
        family="embedding",
    ),
    rival(
        "mind",
        "MInD (Cheplygina et al. 2015): an SVM on distances to the training bags.",
        family="embedding",
    ),
    rival("mi-graph", "miGraph (Zhou et al. 2009).", *PHOTOGRAPHS),
    rival("bag-of-words", "An SVM on each bag's histogram of k-means clusters.", *PHOTOGRAPHS),
    rival(
        "instance-svm", "An SVM in which each instance takes its bag's label (Ray and Craven 2005)."
    ),
    ReferenceEntry(
        "mi-sim-tuned",
        "mi-Sim with a search inside the training bags. It departs from the paper.",
        # All ten repeats of the newsgroups would take two CPU hours.
        (Part("classic"), Part("newsgroups", repeats=1), PANEL, DIGITS),
    ),
    *ABLATIONS,
    ReferenceEntry(
        "pooled-forest",
        "Extremely randomised trees on each bag's minimum, maximum and mean.",
        (TWO_SUITES, PANEL, Part(NEW_SUITES, instance_scores=False), DIGITS),
    ),
    ReferenceEntry(
        "isrt",
        "Instance selection randomised trees (Komárek et al. 2021).",
        (TWO_SUITES, PANEL, DIGITS),
    ),
    ReferenceEntry(
        "ensemble",
        "Seven unlike models, weighted by their out-of-fold scores.",
        (TWO_SUITES, PANEL, DIGITS),
    ),
    ReferenceEntry(
        "mi-sim-plus",
        "mi-Sim with a walk that restarts at pure exemplars. It departs from the paper.",
        (TWO_SUITES, PANEL, Part("msrc corel"), DIGITS),
    ),
    ReferenceEntry(
        "abmil",
        "Gated attention (Ilse et al. 2018) in PyTorch, after 50 epochs.",
        (TWO_SUITES, PANEL, Part("colon")),
    ),
    ReferenceEntry(
        "dinov2-abmil",
        "abmil for 5 epochs, on DINOv2-small's embeddings at 112 pixels (scripts/dinov2.py).",
        (Part("cifar10_standard cifar10_presence cifar10_absence", instance_scores=False),),
        model="abmil",
        settings=("epochs=5", "batch_size=32"),
        encoder="scripts.dinov2:encoder",
    ),
    *(
        ReferenceEntry(
            title.lower().replace("_", "-"),
            f"torchmil's {title}, after 20 epochs (scripts/torchmil_models.py).",
            (PANEL,),
            model=f"scripts.torchmil_models:{title.lower()}",
        )
        for title in ("CLAM_SB", "DSMIL", "TransMIL")
    ),
    paper_head(
        "noisy-and",
        DIAGNOSTIC,
        MORE_SEEDS,
        network("noise", instance_scores=False),
        family="network, instance scores",
    ),
    ReferenceEntry(
        "gated-attention",
        "Gated attention (Ilse et al. 2018), after 10 epochs.",
        (DIAGNOSTIC, FIRST_REPEAT),
        "network, embeddings",
    ),
    ReferenceEntry(
        "gated-attention-long",
        "Gated attention (Ilse et al. 2018), at the best of 100 epochs on a held-out fifth of the "
        "training bags.",
        (FIRST_REPEAT,),
        model="gated-attention",
        settings=("epochs=100", "validation_fraction=0.2"),
        name="gated-attention, up to 100 epochs",
    ),
    ReferenceEntry(
        "deep-sets-cosine",
        "Sum and maximum of the embeddings, after 10 epochs of a falling rate.",
        (CORE, DIAGNOSTIC, GRAHN, MORE_SEEDS, NETWORK_DIGITS),
        "network, embeddings",
    ),
    *map(paper_head, ("max-pool", "fully-connected", "max-pool-fc", "avg-pool-fc")),
)
