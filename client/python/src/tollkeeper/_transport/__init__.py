"""Gets messages to a daemon and back: channels, credentials, retries and forks."""
