"""scikit-learn, in and out."""
