# A path for the driver to follow.
string cmd_type  # group or single
string name
trajectory_msgs/JointTrajectory traj
