"""What lets several brokers share one database, and one broker take over from another."""
