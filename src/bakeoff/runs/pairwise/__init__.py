"""What compare, rank and audit share: putting two responses to judges."""
