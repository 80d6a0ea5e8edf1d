"""The clients of the model services that a user has configured."""
