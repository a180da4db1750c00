"""What is predicted. How each kind is learned is in `learner/objectives/`."""
