"""Who may use the server: by password or through an OAuth provider, until they log out."""
