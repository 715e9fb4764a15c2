# What /tf and /tf_static carry.
geometry_msgs/TransformStamped[] transforms
