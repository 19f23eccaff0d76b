"""Built-in ops and conditions as plain values, which every back end reads."""
