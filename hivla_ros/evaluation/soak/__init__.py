"""Tasks back to back on the live graph, with faults, and the checks on what comes of them."""
