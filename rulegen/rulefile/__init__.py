"""The JSON rule file. Its keys are written out here, so no renaming elsewhere can change them."""
