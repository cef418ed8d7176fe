"""Problems: reading, solving, generating and explaining."""
