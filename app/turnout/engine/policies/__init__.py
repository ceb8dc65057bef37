"""What any node may have. Each implements `Policy`, and is listed in `turnout.engine`."""
