"""The vocabulary that nodes and backends share: values, instructions, formulas and the data schema."""
