"""What a repository needs to start: a configuration, its schema, a workflow and a hook."""
