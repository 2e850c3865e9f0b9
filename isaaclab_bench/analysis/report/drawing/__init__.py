"""Charts as plain shapes, which the template writes as SVG. Nothing here knows of bundles."""
