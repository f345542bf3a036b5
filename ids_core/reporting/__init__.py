"""What people and other systems receive: digest, model card, exports and mail."""
