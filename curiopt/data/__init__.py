"""Logs, item tables and candidates: from files to integer codes, and back."""
