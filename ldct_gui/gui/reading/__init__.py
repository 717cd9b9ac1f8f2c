"""The viewer, and the parts that it shares with the comparison panel."""
