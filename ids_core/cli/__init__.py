"""The `ids` command. Modules here import jobs inside their commands, so that help is instant."""
