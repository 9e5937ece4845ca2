"""Each module leaves a row in the tables of one feature, for the test of backups."""
