"""Mail going out: composing and transports."""
