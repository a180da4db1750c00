"""The parts of the page. Each is a module with a Flask blueprint, named `blueprint`."""
