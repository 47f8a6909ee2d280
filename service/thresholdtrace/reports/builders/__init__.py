"""The content of each operation's report: the conclusion, then the counts, then the reason."""
