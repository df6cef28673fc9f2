"""What steps the robots: MuJoCo itself, or the same equations compiled for one model."""
