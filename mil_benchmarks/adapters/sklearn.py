"""Instance-level steps inside a scikit-learn `Pipeline` over bags."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils.validation import check_is_fitted

from mil_benchmarks.core.bags import Bags, BagsLike, as_bags, check_are_numbers
from mil_benchmarks.core.feature_names import check_fitted_features, remember_features
from mil_benchmarks.utils.arrays import as_array, flattened


class InstanceTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Applies a scikit-learn transformer to the flattened instances, and keeps the bags.

    A supervised transformer gets the label of each instance's bag, never the instance's own.

    Parameters
    ----------
    transformer : estimator
        Such as `PCA(20)`. It is cloned before it is fitted.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> from mil_benchmarks import load
    >>> InstanceTransformer(PCA(5)).fit_transform(load("digits_standard_3").train).instance_shape
    (5,)
    """

    def __init__(self, transformer: Any) -> None:
        self.transformer = transformer

    def fit(self, bags: BagsLike, y: Any = None) -> Self:
        """Fit the transformer on the instances of all bags.

        Parameters
        ----------
        bags : Bags, or a list of arrays
        y : array of shape (bags,), optional

        Returns
        -------
        self
        """
        bags = as_bags(bags)
        check_are_numbers(bags)
        labels = None if y is None else np.repeat(as_array(y), bags.sizes)
        remember_features(self, bags.feature_names)
        self.transformer_ = clone(self.transformer).fit(flattened(bags.instances), labels)
        return self

    def transform(self, bags: BagsLike) -> Bags:
        """Transform each instance.

        Parameters
        ----------
        bags : Bags, or a list of arrays

        Returns
        -------
        Bags
            The same bags, with the new features.
        """
        check_is_fitted(self)
        bags = as_bags(bags)
        check_are_numbers(bags)
        check_fitted_features(self, bags.feature_names)
        values = self.transformer_.transform(flattened(bags.instances))
        return bags.with_instances(values)
