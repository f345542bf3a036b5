"""How good a model is, and whether it may replace the champion."""
