"""What every other package uses: errors, hashes and the settings file."""
