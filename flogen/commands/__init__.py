"""One module a subcommand: settings in, files out."""
