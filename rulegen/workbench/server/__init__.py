"""The local web server of the workbench: who gets in, and where the work is saved."""
