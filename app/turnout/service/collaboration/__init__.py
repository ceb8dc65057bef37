"""What steps share and leave behind: messages, logs, artifacts, memory and projects."""
