# One command for each joint of a group, in the order of its motor configuration.
string name
float32[] cmd
