"""The node kinds. Each implements `Kind`, and is listed in `turnout.engine`."""
