"""The formats that ND4J and DL4J write."""
