"""From a project's tracks to lengths, speeds and angles."""
