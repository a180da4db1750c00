"""Tests on a row's values, and the algebra that combines and simplifies them."""
