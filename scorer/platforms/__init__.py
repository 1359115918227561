"""Scoring programs for Codabench and EvalAI."""
