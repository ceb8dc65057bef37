"""What runs inside a task process: importing tasks, calling them, and reporting on them."""
