"""How reports and plots read a result, without importing its class."""
