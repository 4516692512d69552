"""Results become text, HTML, Markdown, CSV and JUnit. Nothing is computed here."""
