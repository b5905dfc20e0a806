"""VTK's XML and legacy files. VTK itself is too large for the core install, and serves other formats."""
