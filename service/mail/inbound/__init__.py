"""Mail coming in: providers, IMAP and the reading of replies."""
