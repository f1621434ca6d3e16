"""Our agent for the arm, which learns touch from its own stream."""
