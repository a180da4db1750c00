"""Columns, conditions, trees and rules, and what they mean. Standard library only."""
