"""Robot golf, and three ways to control the robot."""
