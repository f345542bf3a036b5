"""From alerts to decided incidents: grouping, evidence, severity, drafting and verification."""
