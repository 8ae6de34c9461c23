"""The way out: queries, their refinement and exports."""
