"""Drafting by an LLM, used only where the settings name one."""
