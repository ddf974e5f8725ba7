"""Tables, pages and figures from plain values. Nothing here knows how they were estimated."""
