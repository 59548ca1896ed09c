"""Follow faces through a clip in one pass, and replace them in a second."""
