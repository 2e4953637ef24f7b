"""What a program computes with: the types of values, and their keys, equality and printing."""
