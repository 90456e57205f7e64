"""What the models share: scaling, inner folds, linear heads and the model file."""
