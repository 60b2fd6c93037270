"""scikit-learn: the training code inside `MLPClassifier`."""
