"""Build the manual's generated pages, run its examples, and renew what they show."""
