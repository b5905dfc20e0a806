"""VTK's XML and legacy files. The libraries that read them all are too large, or under the GPL."""
