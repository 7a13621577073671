"""What the worlds of birds share: a torus with lakes, a way to fly over it, and its picture."""
