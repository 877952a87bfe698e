"""What people read: tables in several formats, and the HTML page."""
