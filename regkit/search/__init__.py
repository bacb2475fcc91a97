"""A sweep: grid → problems → tasks → workers → ledger → selection → outcome."""
