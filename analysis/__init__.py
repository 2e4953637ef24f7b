"""Evidence: how runs are stored, admitted and questioned."""
