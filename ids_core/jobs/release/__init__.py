"""From a fitted candidate to the champion: assessment, the gate and the registry."""
