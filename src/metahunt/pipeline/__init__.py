"""The rules of a pooled study, each as one function from files to files."""
