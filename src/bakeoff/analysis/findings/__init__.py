"""What each side does differently, and where B loses: sentences that were tested on the cases."""
