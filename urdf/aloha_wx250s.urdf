<?xml version="1.0"?>
<!-- The ALOHA leader, a WidowX 250 S: the joint origins and limits that Trossen Robotics publishes. -->
<robot name="aloha_wx250s">
  <link name="base_link"/>
  <link name="shoulder_link"/>
  <link name="upper_arm_link"/>
  <link name="upper_forearm_link"/>
  <link name="lower_forearm_link"/>
  <link name="wrist_link"/>
  <link name="gripper_link"/>
  <link name="left_finger_link"/>

  <joint name="waist" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/><origin xyz="0 0 0.072"/>
    <axis xyz="0 0 1"/><limit lower="-3.14158" upper="3.14158" effort="10" velocity="3.14159"/>
  </joint>
  <joint name="shoulder" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/><origin xyz="0 0 0.03865"/>
    <axis xyz="0 1 0"/><limit lower="-1.885" upper="1.9897" effort="20" velocity="3.14159"/>
  </joint>
  <joint name="elbow" type="revolute">
    <parent link="upper_arm_link"/><child link="upper_forearm_link"/><origin xyz="0.04975 0 0.25"/>
    <axis xyz="0 1 0"/><limit lower="-2.1468" upper="1.6057" effort="15" velocity="3.14159"/>
  </joint>
  <joint name="forearm_roll" type="revolute">
    <parent link="upper_forearm_link"/><child link="lower_forearm_link"/><origin xyz="0.175 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-3.14158" upper="3.14158" effort="2" velocity="3.14159"/>
  </joint>
  <joint name="wrist_angle" type="revolute">
    <parent link="lower_forearm_link"/><child link="wrist_link"/><origin xyz="0.075 0 0"/>
    <axis xyz="0 1 0"/><limit lower="-1.7453" upper="2.1468" effort="5" velocity="3.14159"/>
  </joint>
  <joint name="wrist_rotate" type="revolute">
    <parent link="wrist_link"/><child link="gripper_link"/><origin xyz="0.065 0 0"/>
    <axis xyz="1 0 0"/><limit lower="-3.14158" upper="3.14158" effort="1" velocity="3.14159"/>
  </joint>
  <joint name="left_finger" type="prismatic">
    <parent link="gripper_link"/><child link="left_finger_link"/><origin xyz="0.066 0 0"/>
    <axis xyz="0 1 0"/><limit lower="0.015" upper="0.037" effort="5" velocity="1"/>
  </joint>
</robot>
